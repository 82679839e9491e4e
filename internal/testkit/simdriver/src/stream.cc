// The calls on streams and events.
#include "stream.h"

#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "memory.h"

namespace sim {
namespace {

class Stream {
 public:
  CUcontext context = nullptr;  // null for the default stream, which every context has

  void enqueue(std::function<Result()> work) {
    queue_.push_back(std::move(work));
    driver.counters.queued++;
  }

  // The number of pieces of work that were ever queued.
  uint64_t end() const { return started_ + queue_.size(); }

  bool reached(uint64_t position) const { return started_ >= position; }

  // After a fault the work is dropped instead.
  void run_until(uint64_t position) {
    while (!reached(position)) {
      auto work = std::move(queue_.front());
      queue_.pop_front();
      started_++;
      driver.counters.queued--;
      if (!driver.fault) driver.fault = work();
    }
  }

  void drop_work() {
    started_ = end();
    driver.counters.queued -= queue_.size();
    queue_.clear();
  }

 private:
  std::deque<std::function<Result()>> queue_;
  uint64_t started_ = 0;
};

// One recording of an event.
struct Mark {
  std::shared_ptr<Stream> stream;
  uint64_t position;
  bool polled = false;

  bool reached() const { return stream->reached(position); }
};

struct Event {
  std::optional<Mark> mark;
};

Handles<CUstream, Stream> streams;
Handles<CUevent, Event> events;
const auto default_stream = std::make_shared<Stream>();

std::shared_ptr<Stream> find_stream(CUstream handle) {
  constexpr uintptr_t kStreamPerThread = 2;  // 0 and 1 are the other names of a default stream
  return reinterpret_cast<uintptr_t>(handle) <= kStreamPerThread ? default_stream : streams.find(handle);
}

Result bad_handle(const char* symbol) { return report(kInvalidHandle, "%s: no such stream or event", symbol); }

Result run_for_host(Stream& stream, uint64_t position) {
  stream.run_until(position);
  close_device_memory();
  return driver.fault;
}

std::vector<std::shared_ptr<Stream>> all_streams() {
  std::vector all = {default_stream};
  for (auto& [handle, stream] : streams) all.push_back(stream);
  return all;
}

}  // namespace

Result enqueue(CUstream handle, std::function<Result()> work) {
  auto stream = find_stream(handle);
  if (!stream) return bad_handle("queueing work");
  if (stream->context && stream->context != context_stack.current()) {
    return report(kInvalidHandle, "queueing work on a stream of another context");
  }
  stream->enqueue(std::move(work));
  return kSuccess;
}

Result wait_for_default_stream() {
  driver.counters.host_waits++;
  return run_for_host(*default_stream, default_stream->end());
}

void drop_queued_work() {
  for (auto& stream : all_streams()) stream->drop_work();
}

void reset_streams() {
  drop_queued_work();
  streams.clear();
  events.clear();
}

}  // namespace sim

using namespace sim;

cu_enum cuCtxSynchronize() {
  SIM_ENTER(kContext);
  driver.counters.host_waits++;
  auto waiting = all_streams();
  while (!waiting.empty()) {
    std::swap(waiting[driver.random.below(waiting.size())], waiting.back());
    run_for_host(*waiting.back(), waiting.back()->end());
    waiting.pop_back();
  }
  return driver.fault;
}

cu_enum cuStreamCreate(CUstream* handle, unsigned flags) {
  SIM_ENTER(kContext);
  if (flags != kStreamNonBlocking) return report(kNotSupported, "only non-blocking streams are simulated");
  *handle = streams.add(std::make_shared<Stream>());
  streams.find(*handle)->context = context_stack.current();
  driver.counters.live_streams++;
  return kSuccess;
}

// The stream's work must still happen, and nothing could wait for it later, so it runs now.
cu_enum cuStreamDestroy_v2(CUstream handle) {
  SIM_ENTER(kContext);
  auto stream = streams.find(handle);
  if (!stream) return bad_handle(__func__);
  streams.remove(handle);
  driver.counters.live_streams--;
  return run_for_host(*stream, stream->end());
}

cu_enum cuStreamSynchronize(CUstream handle) {
  SIM_ENTER(kContext);
  auto stream = find_stream(handle);
  if (!stream) return bad_handle(__func__);
  driver.counters.host_waits++;
  return run_for_host(*stream, stream->end());
}

cu_enum cuStreamWaitEvent(CUstream stream, CUevent handle, unsigned flags) {
  SIM_ENTER(kContext);
  if (flags != 0) return kInvalidValue;
  auto event = events.find(handle);
  if (!event) return bad_handle(__func__);
  return enqueue(stream, [mark = event->mark] {
    if (mark) mark->stream->run_until(mark->position);
    return driver.fault;
  });
}

cu_enum cuEventCreate(CUevent* handle, unsigned) {
  SIM_ENTER(kContext);
  *handle = events.add(std::make_shared<Event>());
  driver.counters.live_events++;
  return kSuccess;
}

cu_enum cuEventDestroy_v2(CUevent handle) {
  SIM_ENTER(kContext);
  if (!events.remove(handle)) return bad_handle(__func__);
  driver.counters.live_events--;
  return kSuccess;
}

cu_enum cuEventRecord(CUevent event_handle, CUstream stream_handle) {
  SIM_ENTER(kContext);
  auto event = events.find(event_handle);
  auto stream = find_stream(stream_handle);
  if (!event || !stream) return bad_handle(__func__);
  stream->enqueue([] { return kSuccess; });
  event->mark = Mark{stream, stream->end()};
  return kSuccess;
}

// The first poll finds the work not done. The second runs it, so that a polling loop ends.
cu_enum cuEventQuery(CUevent handle) {
  SIM_ENTER(kContext);
  auto event = events.find(handle);
  if (!event) return bad_handle(__func__);
  auto& mark = event->mark;
  if (!mark || mark->reached()) return kSuccess;
  if (!std::exchange(mark->polled, true)) return kNotReady;
  return run_for_host(*mark->stream, mark->position);
}

cu_enum cuEventSynchronize(CUevent handle) {
  SIM_ENTER(kContext);
  auto event = events.find(handle);
  if (!event) return bad_handle(__func__);
  driver.counters.host_waits++;
  return event->mark ? run_for_host(*event->mark->stream, event->mark->position) : kSuccess;
}
