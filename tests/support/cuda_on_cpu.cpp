// Runs a kernel with one fibre for each thread, and checks every access that it makes to memory.
// g++ -fsanitize=thread has the kernel report those to the __tsan functions, which are ours.
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

constexpr unsigned MOST_THREADS = 1024, STACK = 1 << 16, SHARED_BYTES = 1 << 17, SEVERAL = 0xffff;

// Phases are numbered through the launch; a barrier or a new block begins the next. 0 is never.
struct Use { uint32_t phase; uint16_t thread; };
struct History { Use write, read; };  // of one item. A read by an earlier block is never forgotten
struct Region { char* start; size_t bytes, item; History* histories; };

extern "C" {
struct { unsigned x, y; } threadIdx, blockIdx;
alignas(16) char shared[SHARED_BYTES];
}
static char stacks[MOST_THREADS][STACK], fault[200];
static jmp_buf scheduler, fibres[MOST_THREADS];
static void (*body)(void**), **cells;
static Region* regions;  // the first is shared memory, and an empty one ends them
static uint32_t phase, block_began, finished;

extern "C" void __syncthreads() {
  if (!_setjmp(fibres[threadIdx.x])) _longjmp(scheduler, 1);
}

extern "C" void fail(const char* why) {
  snprintf(fault, sizeof fault, "%s, in thread %u of block (%u, %u)", why, threadIdx.x, blockIdx.x, blockIdx.y);
  _longjmp(scheduler, 1);
}

static Region* region_of(char* at, size_t bytes) {
  for (Region* region = regions; region->start; ++region)
    if (at >= region->start && at + bytes <= region->start + region->bytes) return region;
  fail("an access is out of bounds");
  return nullptr;
}

static inline void check(char* at, size_t bytes, bool writes) {
  if (size_t(at - stacks[threadIdx.x]) < STACK || at == (char*)&threadIdx) return;
  if (size_t(at - (char*)&blockIdx) < sizeof blockIdx) return;
  Region* region = region_of(at, bytes);
  bool global = region != regions;
  uint16_t thread = threadIdx.x;
  auto unordered = [&](Use use) {
    return use.phase == phase ? use.thread != thread : global && use.phase && use.phase < block_began;
  };
  size_t offset = at - region->start;
  if (offset % region->item) fail("an access is misaligned");
  for (History* item = region->histories + offset / region->item; (long)bytes > 0; bytes -= region->item, ++item) {
    if (unordered(item->write) || (writes && unordered(item->read)))
      fail(global ? "threads race in global memory" : "threads race in shared memory");
    if (writes) item->write = {phase, thread};
    else if (!global && item->write.phase < block_began) fail("shared memory is read before it is written");
    else if (item->read.phase == phase) item->read.thread = item->read.thread == thread ? thread : SEVERAL;
    else if (!unordered(item->read)) item->read = {phase, thread};
  }
}

#define HOOKS(bytes) \
  extern "C" void __tsan_read##bytes(char* at) { check(at, bytes, false); } \
  extern "C" void __tsan_write##bytes(char* at) { check(at, bytes, true); }
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)
extern "C" void __tsan_read_range(char* at, size_t bytes) { check(at, bytes, false); }
extern "C" void __tsan_write_range(char* at, size_t bytes) { check(at, bytes, true); }
extern "C" void __tsan_init() {}

extern "C" void atomicAdd(double* at, double x) { region_of((char*)at, sizeof x), *at += x; }

static void fibre() {
  for (;; body(cells), ++finished) __syncthreads();
}

static __attribute__((noinline)) void resume(ucontext_t* first_time = nullptr) {
  if (_setjmp(scheduler)) return;
  if (first_time) setcontext(first_time);
  _longjmp(fibres[threadIdx.x], 1);
}

static void run_block(unsigned threads) {
  for (finished = 0, block_began = phase + 1; !finished;)
    for (++phase, threadIdx.x = 0; threadIdx.x < threads; ++threadIdx.x)
      if (resume(); *fault) return;
  if (finished < threads) snprintf(fault, sizeof fault, "only some threads reach a barrier");
}

// Returns what went wrong, or "".
extern "C" const char* launch(void (*kernel)(void**), void** arguments, Region* memory,
                              unsigned across, unsigned down, unsigned threads) {
  if (threads > MOST_THREADS || !across || !down || down > 65535) return "a GPU has no such grid";
  body = kernel, cells = arguments, regions = memory, phase = *fault = 0;
  regions->start = shared;
  for (Region* r = regions; r->start; ++r) r->histories = (History*)calloc(r->bytes / r->item + 1, sizeof(History));
  for (threadIdx.x = 0; threadIdx.x < threads; ++threadIdx.x) {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {stacks[threadIdx.x], 0, STACK};
    makecontext(&context, fibre, 0);
    resume(&context);
  }
  for (blockIdx.y = 0; blockIdx.y < down && !*fault; ++blockIdx.y)
    for (blockIdx.x = 0; blockIdx.x < across && !*fault; ++blockIdx.x) run_block(threads);
  for (Region* r = regions; r->start; ++r) free(r->histories);
  return fault;
}
