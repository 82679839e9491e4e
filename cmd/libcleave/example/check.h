// The examples stop at the first error.

#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "cleave.h"

static cleave_error error;

static void check(cleave_code code) {
  if (code == CLEAVE_OK) return;
  fprintf(stderr, "cleave failed with code %d: %s\n", code, error.message);
  exit(EXIT_FAILURE);
}
