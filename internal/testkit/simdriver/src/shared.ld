/* The kernels' only zero-initialised variables are their __shared__ ones. Gather them, so that the
   driver can fill them with garbage. A section attribute would not do: g++ ignores it in templates. */
SECTIONS {
  .sim_shared : ALIGN(64) {
    HIDDEN(sim_shared_begin = .);
    *.cu.o(.bss .bss.*)
    . = ALIGN(64);
    HIDDEN(sim_shared_end = .);
  }
}
INSERT AFTER .bss;
