// The sums of absolute differences between a block and every displacement of it: the twin of
// blocks.py. One instruction compares four pixels.

#define BLOCK_KERNEL extern "C" __global__ void __launch_bounds__(THREADS)

extern __shared__ float2 shared[];

constexpr int SPAN = 2 * REACH + 1, RUNS = (SPAN + RUN - 1) / RUN, WORDS = BLOCK / 4;
constexpr int LINES = RUNS * RUN + BLOCK - 1, PITCH = (SPAN + BLOCK + 3) / 4 + 1;  // in words

// Copies a rectangle of a picture, whose borders repeat, four pixels to a word.
DEV void stage(unsigned* words, int lines, int pitch, const unsigned char* picture, int top, int left,
               int rows, int columns) {
  for (int i = threadIdx.x; i < lines * pitch; i += THREADS) {
    const unsigned char* line = picture + min(max(top + i / pitch, 0), rows - 1) * (size_t)columns;
    unsigned word = 0;
    UNROLL for (int k = 0; k < 4; ++k)
      word |= unsigned(line[min(max(left + i % pitch * 4 + k, 0), columns - 1)]) << 8 * k;
    words[i] = word;
  }
}

// Each thread takes one displacement across and RUN of them down, so a line serves many sums.
BLOCK_KERNEL block_differences(const unsigned char* first, const unsigned char* second, int* sums,
                               int rows, int columns) {
  unsigned *block = (unsigned*)shared, *field = block + BLOCK * WORDS;
  int top = blockIdx.y * BLOCK, left = blockIdx.x * BLOCK;
  stage(block, BLOCK, WORDS, first, top, left, rows, columns);
  stage(field, LINES, PITCH, second, top - REACH, left - REACH, rows, columns);
  __syncthreads();
  sums += (blockIdx.y * (size_t)((columns + BLOCK - 1) / BLOCK) + blockIdx.x) * SPAN * SPAN;
  for (int job = threadIdx.x; job < SPAN * RUNS; job += THREADS) {
    int x = job % SPAN, y = job / SPAN * RUN;
    unsigned sum[RUN] = {};
    UNROLL for (int line = 0; line < RUN + BLOCK - 1; ++line) {
      const unsigned* at = field + (y + line) * PITCH + x / 4;
      UNROLL for (int w = 0; w < WORDS; ++w) {
        unsigned pixels = __funnelshift_r(at[w], at[w + 1], x % 4 * 8);
        UNROLL for (int k = 0; k < RUN; ++k)
          if (unsigned(line - k) < BLOCK) sum[k] += __vsadu4(pixels, block[(line - k) * WORDS + w]);
      }
    }
    UNROLL for (int k = 0; k < RUN; ++k) if (y + k < SPAN) sums[(y + k) * SPAN + x] = sum[k];
  }
}
