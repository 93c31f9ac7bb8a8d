// The one propagation and its adjoint, as three passes with pluggable pointwise stages:
//   forward:  row_pass (SLM)    -> spread_pass -> row_pass (planes)
//   adjoint:  row_pass (planes) -> gather_pass -> row_pass (SLM)
// Between passes an image is [H][BAND]: rows transformed, without the columns that the iris blocks.
// `used` is [planes][ColumnFft::T]: bit r says whether a plane needs row item(r) of that thread.
// It is 0 for all of a plane's threads or for none.

#define ROW_KERNEL extern "C" __global__ void __launch_bounds__(RowFft::THREADS)
// Held to the registers that let so many threads share a multiprocessor, where the radix allows it.
#define BUSY_ROW_KERNEL extern "C" __global__ void __launch_bounds__(RowFft::THREADS, blocks_for(BUSY_THREADS))
#define STEP_ROW_KERNEL extern "C" __global__ void __launch_bounds__(RowFft::THREADS, blocks_for(384))
#define COLUMN_KERNEL extern "C" __global__ void __launch_bounds__(ColumnFft::THREADS, 1)

#if __CUDA_ARCH__ == 900
constexpr int BUSY_THREADS = 640;
#else
constexpr int BUSY_THREADS = 512;  // at 640, sm_86 spills 100 bytes a thread
#endif
DEV constexpr int blocks_for(int threads) {
  return RX > 16 || RowFft::THREADS < 64 || RowFft::THREADS > threads ? 1 : threads / RowFft::THREADS;
}
constexpr int LEFT = (W - RW) / 2, TOP = (H - RH) / 2;  // the region's corner

DEV bool row_is_used(const int* used, int plane, int y) {
  return used[plane * ColumnFft::T + y % ColumnFft::T] >> y / ColumnFft::T & 1;
}

template <class T> DEV T* row_of(T* images, int image, int y) {
  return images + (image * (size_t)H + y) * BAND;
}

// A row stage has
//   FINISHES, BEGINS     whether the row is read and transformed before it, and written after it
//   fetch(x)             loads what it needs for column x; early, so that the FFT hides the wait
//   apply(x, v, fetched) the field that follows from v at column x
template <class Stage> DEV void row_pass(float2* row, Stage& stage) {
  RowFft fft;
  float2 v[RX] = {};
  decltype(stage.fetch(0)) fetched[RX];
  UNROLL for (int r = 0; r < RX; ++r) fetched[r] = stage.fetch(fft.item(r));
  if constexpr (Stage::FINISHES) {
    UNROLL for (int r = 0; r < RX; ++r) {
      int column = (fft.item(r) + BAND / 2) % (unsigned)NX;
      if (column < BAND) v[r] = row[column];
    }
    fft.inverse(v);
  }
  UNROLL for (int r = 0; r < RX; ++r) v[r] = stage.apply(fft.item(r), v[r], fetched[r]);
  if constexpr (Stage::BEGINS) {
    fft.forward(v);
    UNROLL for (int r = 0; r < RX; ++r) {
      int column = (fft.item(r) + BAND / 2) % (unsigned)NX;
      if (column < BAND) row[column] = v[r];
    }
  }
}

// A spectrum stage sees the SLM's spectrum before the iris (spread), or adds to it after (gather).
struct KeepSpectrum {
  DEV float2 apply(const Optics&, int, int, float2 v) { return v; }
};

// One forward transform, then one inverse for each plane.
template <class Stage>
DEV void spread_pass(const float2* slm, float2* planes, const int* used, Optics optics, Stage& stage) {
  ColumnFft fft;
  int column = blockIdx.x * COLS + threadIdx.x % COLS;
  float2 spectrum[RY], v[RY];
  float axial[RY];
  UNROLL for (int r = 0; r < RY; ++r)
    spectrum[r] = fft.item(r) < H ? slm[fft.item(r) * BAND + column] : float2{0, 0};
  fft.forward(spectrum);
  UNROLL for (int r = 0; r < RY; ++r) {
    int row = fft.item(r);
    spectrum[r] = optics.passed<false>(stage.apply(optics, column, row, spectrum[r]), column, row);
    axial[r] = optics.axial(frequency(column, row));
  }
  for (int p = 0; p < optics.count; ++p) {
    int rows = used[p * fft.T + fft.thread];
    if (!rows) continue;
    Plane plane = optics.stack[p];
    UNROLL for (int r = 0; r < RY; ++r)
      v[r] = spectrum[r] * optics.transfer(p, plane, axial[r], column, fft.item(r));
    fft.inverse(v);
    float2* out = row_of(planes, p, fft.thread) + column;
    UNROLL for (int r = 0; r < RY; ++r) if (rows >> r & 1) out[r * fft.T * BAND] = v[r];
  }
}

// One forward transform for each plane, summed in the spectrum, then one inverse.
template <class Stage>
DEV void gather_pass(float2* slm, const float2* planes, const int* used, Optics optics, Stage& stage) {
  ColumnFft fft;
  int column = blockIdx.x * COLS + threadIdx.x % COLS;
  float2 sum[RY] = {}, v[RY];
  float axial[RY];
  UNROLL for (int r = 0; r < RY; ++r) axial[r] = optics.axial(frequency(column, fft.item(r)));
  for (int p = 0; p < optics.count; ++p) {
    int rows = used[p * fft.T + fft.thread];
    if (!rows) continue;
    Plane plane = optics.stack[p];
    const float2* in = row_of(planes, p, fft.thread) + column;
    UNROLL for (int r = 0; r < RY; ++r) v[r] = rows >> r & 1 ? in[r * fft.T * BAND] : float2{0, 0};
    fft.forward(v);
    UNROLL for (int r = 0; r < RY; ++r)
      sum[r] = sum[r] + v[r] * conjugate(optics.transfer(p, plane, axial[r], column, fft.item(r)));
  }
  UNROLL for (int r = 0; r < RY; ++r)
    sum[r] = stage.apply(optics, column, fft.item(r), optics.passed<true>(sum[r], column, fft.item(r)));
  fft.inverse(sum);
  UNROLL for (int r = 0; r < RY; ++r) if (fft.item(r) < H) slm[fft.item(r) * BAND + column] = sum[r];
}

COLUMN_KERNEL gather(float2* slm, const float2* planes, const int* used, OPTICS_PARAMETERS) {
  KeepSpectrum stage;
  gather_pass(slm, planes, used, OPTICS, stage);
}
