// The one FFT routine: a line held in the registers of a thread block.

// cos(2 pi k / n) as a series, so that it folds to a literal in unrolled code.
DEV constexpr float cos_turn(int k, int n) {
  k %= n;
  double x = 6.283185307179586 * (2 * k > n ? k - n : k) / n, term = 1, sum = 1;
  UNROLL for (int i = 1; i < 14; ++i) sum += term *= -x * x / ((2 * i - 1) * (2 * i));
  return (float)sum;
}
DEV constexpr float minus_sin_turn(int k, int n) { return cos_turn(4 * k + n, 4 * n); }

// v * exp(-2 pi i k / n)
DEV float2 rotate(float2 v, int k, int n) {
  k %= n;
  if (k == 0) return v;
  if (4 * k == n) return {v.y, -v.x};
  if (2 * k == n) return {-v.x, -v.y};
  if (4 * k == 3 * n) return {-v.y, v.x};
  float tangent = double(minus_sin_turn(k, n)) / cos_turn(k, n);  // the cosine joins the next sum
  return float2{v.x - tangent * v.y, v.y + tangent * v.x} * cos_turn(k, n);
}

// A short DFT within one thread, as A transforms of length B after B of length A.
template <int N> DEV void dft(float2 (&v)[N]) {
  constexpr int A = N % 4 == 0 && N > 4 ? 4 : N % 2 == 0 ? 2 : N % 3 == 0 ? 3 : N, B = N / A;
  if constexpr (N == 2) {
    float2 difference = v[0] - v[1];
    v[0] = v[0] + v[1], v[1] = difference;
  } else if constexpr (B == 1) {  // an odd prime: pair item n with N - n
    float2 sum[N / 2 + 1], difference[N / 2 + 1], first = v[0];
    UNROLL for (int n = 1; n <= N / 2; ++n) sum[n] = v[n] + v[N - n], difference[n] = v[n] - v[N - n];
    UNROLL for (int n = 1; n <= N / 2; ++n) v[0] = v[0] + sum[n];
    UNROLL for (int k = 1; k <= N / 2; ++k) {
      float2 even = first + sum[1] * cos_turn(k, N), odd = difference[1] * minus_sin_turn(k, N);
      UNROLL for (int n = 2; n <= N / 2; ++n) {
        even = even + sum[n] * cos_turn(n * k, N);
        odd = odd + difference[n] * minus_sin_turn(n * k, N);
      }
      v[k] = {even.x - odd.y, even.y + odd.x}, v[N - k] = {even.x + odd.y, even.y - odd.x};
    }
  } else {
    // With no common factor, another order of the items needs no rotations (Good and Thomas).
    constexpr bool COPRIME = B % (A == 4 ? 2 : A) != 0;
    float2 middle[A][B];
    UNROLL for (int b = 0; b < B; ++b) {
      float2 part[A];
      UNROLL for (int a = 0; a < A; ++a) part[a] = v[(a * B + b * (COPRIME ? A : 1)) % N];
      dft(part);
      UNROLL for (int a = 0; a < A; ++a) middle[a][b] = rotate(part[a], COPRIME ? 0 : a * b, N);
    }
    UNROLL for (int a = 0; a < A; ++a) dft(middle[a]);
    UNROLL for (int k = 0; k < N; ++k) v[k] = middle[k % A][COPRIME ? k % B : k / A];
  }
}

extern __shared__ float2 shared[];

// Unnormalised, of length R * M * R, over T = R * M threads a line, with LINES lines interleaved.
// Register r of a thread holds item(r), before and after.
template <int R, int M, int LINES> struct Fft {
  static constexpr int T = R * M, N = T * R, THREADS = T * LINES;
  static constexpr int PITCH = T + 1;  // odd, against bank conflicts
  float2 *scratch, outer, inner;
  int thread;

  DEV Fft() : scratch(shared + threadIdx.x % LINES), thread(threadIdx.x / LINES) {
    __builtin_assume(threadIdx.x < THREADS);  // so that most tests of an item's place fold away
    sincospif(-2.f * thread / N, &outer.y, &outer.x);
    sincospif(-2.f * (thread % R) / T, &inner.y, &inner.x);
  }

  DEV int item(int r) const { return thread + r * T; }

  // v[k] *= w^k
  template <int K> static DEV void twiddle(float2 (&v)[K], float2 w) {
    float2 power[K];
    power[1] = w;
    UNROLL for (int k = 2; k < K; ++k) power[k] = power[k / 2] * power[k - k / 2];
    UNROLL for (int k = 1; k < K; ++k) v[k] = v[k] * power[k];
  }

  DEV void forward(float2 (&v)[R]) {
    dft(v);
    twiddle(v, outer);
    __syncthreads();
    UNROLL for (int k = 0; k < R; ++k) scratch[(k * PITCH + thread) * LINES] = v[k];
    __syncthreads();
    UNROLL for (int pass = 0; pass < (R + M - 1) / M; ++pass) {
      int k = thread / R + pass * M;
      if (R % M == 0 || k < R) {
        float2 part[M], *at = scratch + (k * PITCH + thread % R) * LINES;
        UNROLL for (int m = 0; m < M; ++m) part[m] = at[m * R * LINES];
        dft(part);
        twiddle(part, inner);
        UNROLL for (int m = 0; m < M; ++m) at[m * R * LINES] = part[m];
      }
    }
    __syncthreads();
    UNROLL for (int r = 0; r < R; ++r) v[r] = scratch[(thread % R * PITCH + thread / R * R + r) * LINES];
    dft(v);
  }

  // Swapping real and imaginary parts, before and after, reverses the transform.
  DEV void inverse(float2 (&v)[R]) {
    UNROLL for (int r = 0; r < R; ++r) v[r] = {v[r].y, v[r].x};
    forward(v);
    UNROLL for (int r = 0; r < R; ++r) v[r] = {v[r].y, v[r].x};
  }
};

typedef Fft<RX, MX, 1> RowFft;
typedef Fft<RY, MY, COLS> ColumnFft;
constexpr int NX = RowFft::N, NY = ColumnFft::N;
