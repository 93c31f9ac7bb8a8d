// Just enough of CUDA to run the kernels' unchanged source under g++, with one fibre per thread.
#include <ucontext.h>

#include <algorithm>
#include <bit>
#include <cassert>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#define __device__
#define __global__
#define __shared__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __builtin_assume(holds) assert(holds)
#define __cosf cosf
#define __sinf sinf

struct float2 { float x, y; };
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline float __saturatef(float x) { return std::clamp(x, 0.f, 1.f); }
inline float __int_as_float(int x) { return std::bit_cast<float>(x); }
using std::max, std::min;
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned bits) {
  return ((unsigned long long)high << 32 | low) >> bits % 32;
}
inline unsigned __vsadu4(unsigned a, unsigned b) {
  unsigned sum = 0;
  for (int k = 0; k < 32; k += 8) sum += std::abs(int(a >> k & 255) - int(b >> k & 255));
  return sum;
}
inline void atomicAdd(double* at, double x) { *at += x; }
inline void sincospif(float x, float* s, float* c) { *s = sin(M_PI * x), *c = cos(M_PI * x); }

static struct { unsigned x, y; } threadIdx, blockIdx;
constexpr unsigned SHARED_ITEMS = 1 << 15, STACK = 1 << 16, GUARD = 64;
float2 shared[SHARED_ITEMS];

static ucontext_t scheduler, fibres[1024];
static std::function<void()> body;
static unsigned finished;
inline void __syncthreads() { swapcontext(&fibres[threadIdx.x], &scheduler); }

// Odd blocks run their threads backwards, so that a missing barrier changes the result.
// Returns 1 if only some threads reach a barrier, 2 if shared memory is written past its end.
inline int run_block(unsigned threads, unsigned shared_items) {
  static std::vector<char> stacks(1024 * STACK);
  std::fill_n(shared, shared_items + GUARD, float2{NAN, NAN});
  for (unsigned t = 0; t < threads; ++t) {
    getcontext(&fibres[t]);
    fibres[t].uc_stack = {&stacks[t * STACK], 0, STACK}, fibres[t].uc_link = &scheduler;
    makecontext(&fibres[t], [] { body(), ++finished; }, 0);
  }
  for (finished = 0; !finished;)
    for (unsigned t = 0; t < threads; ++t) {
      threadIdx.x = (blockIdx.x + blockIdx.y) % 2 ? threads - 1 - t : t;
      swapcontext(&scheduler, &fibres[threadIdx.x]);
    }
  if (finished < threads) return 1;
  for (unsigned i = 0; i < GUARD; ++i) if (!std::isnan(shared[shared_items + i].x)) return 2;
  return 0;
}

// `shape` is blocks across, blocks down, threads, shared bytes and the number of arguments.
template <class... A> int launch(void (*kernel)(A...), const unsigned* shape, void** argument) {
  if (shape[4] != sizeof...(A) || shape[2] > 1024) return 3;
  body = [&]<size_t... I>(std::index_sequence<I...>) {
    return [=] { kernel(*(A*)argument[I]...); };
  }(std::index_sequence_for<A...>{});
  for (blockIdx.y = 0; blockIdx.y < shape[1]; ++blockIdx.y)
    for (blockIdx.x = 0; blockIdx.x < shape[0]; ++blockIdx.x)
      if (int fault = run_block(shape[2], shape[3] / sizeof(float2))) return fault;
  return 0;
}

#define EXPORT(k) extern "C" int run_##k(const unsigned* shape, void** a) { return launch(k, shape, a); }
