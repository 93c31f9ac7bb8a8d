// Just enough of CUDA to compile the kernels' unchanged source with g++. cuda_on_cpu.cpp runs them.
#include <stddef.h>

#include <utility>

#define __device__
#define __global__
#define __shared__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __builtin_assume(holds) ((holds) ? void() : fail("an assumption is false"))
#define __cosf __builtin_cosf
#define __sinf __builtin_sinf
#define acosf __builtin_acosf
#define atan2f __builtin_atan2f
#define fabsf __builtin_fabsf
#define fmaxf __builtin_fmaxf
#define fminf __builtin_fminf
#define rintf __builtin_rintf
#define sqrtf __builtin_sqrtf

struct alignas(8) float2 { float x, y; };
struct Index { unsigned x, y; };
extern "C" const Index threadIdx, blockIdx;
extern "C" void fail(const char* why), __syncthreads(), atomicAdd(double* at, double x);

inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline int min(int a, int b) { return a < b ? a : b; }
inline int max(int a, int b) { return a < b ? b : a; }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned bits) {
  return ((unsigned long long)high << 32 | low) >> bits % 32;
}
inline unsigned __vsadu4(unsigned a, unsigned b) {
  unsigned sum = 0;
  for (int k = 0; k < 32; k += 8) sum += __builtin_abs(int(a >> k & 255) - int(b >> k & 255));
  return sum;
}
inline void sincospif(float x, float* s, float* c) {
  *s = __builtin_sin(3.141592653589793 * x), *c = __builtin_cos(3.141592653589793 * x);
}

template <class... A> __attribute__((no_sanitize_thread)) void call(void (*kernel)(A...), void** cells) {
  if (cells[sizeof...(A)] || !cells[sizeof...(A) - 1]) fail("the number of arguments is wrong");
  [&]<size_t... I>(std::index_sequence<I...>) __attribute__((no_sanitize_thread)) {
    kernel(*(A*)cells[I]...);
  }(std::index_sequence_for<A...>{});
}

#define EXPORT(kernel) extern "C" void call_##kernel(void** cells) { call(kernel, cells); }
