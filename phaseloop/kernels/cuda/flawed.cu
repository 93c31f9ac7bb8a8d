// The solver's stages through a `physical` model: the twin of PlainFlawedDescent.
//   iteration:  leaving -> read_slm -> spread -> residual -> gather -> step_within

#define STRIP_KERNEL extern "C" __global__ void __launch_bounds__(STRIP)

// A pixel has 3 x 3 parts. See models/crosstalk.py.
struct Stencil {
  float down[3][5], across[3][5];  // each neighbour's share in a part's phase
  float delay[7];                  // moves the first part's light to the pixel's centre
  float reflectance[4];

  DEV float2 reflected(float phase) const {
    float2 v = field_of(phase);
    float x = phase * (1 / PI) - 1;
    return v * (1 + reflectance[0] * v.x + reflectance[1] * v.y + x * (reflectance[2] + reflectance[3] * x));
  }
};

DEV int within(int at, int length) { return min(max(at, 0), length - 1); }

// Each thread goes down one column, and hands its sums to its neighbours through shared memory.
STRIP_KERNEL leaving(const float* phase, const Stencil* numbers, const float2* illumination,
                     const float2* undiffracted, float2* light, float2* slope) {
  const Stencil stencil = *numbers;
  float2* delayed = shared;                         // [3][STRIP]
  float* blurred = (float*)(shared + 3 * STRIP);    // [3][STRIP]
  int thread = threadIdx.x, left = blockIdx.x * (STRIP - 2 * HALO) - HALO, top = blockIdx.y * STRIP_ROWS;
  int x = left + thread, column = within(x, W), centre = min(max(column - left, 2), STRIP - 3);
  bool writes = thread >= HALO && thread < STRIP - HALO && x < W;
  float2 sums[3][7] = {};  // sums[part across][k] is for the row k - 3 above this one
  for (int y = top - 3; y < min(top + STRIP_ROWS, H) + 3; ++y) {
    float near[5], mean = 0;
    UNROLL for (int k = 0; k < 5; ++k) near[k] = phase[within(within(y, H) + k - 2, H) * W + column];
    UNROLL for (int i = 0; i < 3; ++i) {
      float sum = 0;
      UNROLL for (int k = 0; k < 5; ++k) sum += stencil.down[i][k] * near[k];
      blurred[i * STRIP + thread] = sum;
    }
    __syncthreads();
    UNROLL for (int j = 0; j < 3; ++j) {
      float2 part[3];
      UNROLL for (int i = 0; i < 3; ++i) {
        float sum = 0;
        UNROLL for (int k = 0; k < 5; ++k) sum += stencil.across[j][k] * blurred[i * STRIP + centre + k - 2];
        part[i] = stencil.reflected(sum), mean += sum;
      }
      UNROLL for (int k = 6; k >= 0; --k) {
        float2 before = k ? sums[j][k ? k - 1 : 0] : float2{0, 0};
        sums[j][k] = before + part[0] * stencil.delay[k] + part[2] * stencil.delay[6 - k];
      }
      sums[j][3] = sums[j][3] + part[1];
      delayed[j * STRIP + thread] = sums[j][6];
    }
    __syncthreads();
    if (!writes) continue;
    if (y >= top && y < min(top + STRIP_ROWS, H))
      slope[y * W + x] = field_of(mean * (1.f / 9)) * illumination[y * W + x];
    if (y < top + 3) continue;
    float2 total = delayed[STRIP + thread];
    UNROLL for (int k = 0; k < 7; ++k)
      total = total + delayed[thread + k - 3] * stencil.delay[k] + delayed[2 * STRIP + thread + k - 3] * stencil.delay[6 - k];
    int at = (y - 3) * W + x;
    light[at] = (total * (1.f / 9) + undiffracted[at]) * illumination[at];
  }
}

// The twin of Schedule.descend_within.
struct StepWithin {
  static constexpr bool FINISHES = true, BEGINS = false;
  float *phase, *velocity;
  const float2* __restrict__ slope;
  Schedule schedule;
  float lowest, highest;
  struct Before { Motion motion; float2 slope; };
  DEV Before fetch(int x) {
    x = min(x, W - 1);
    return {{phase[x], velocity[x]}, slope[x]};
  }
  DEV float2 apply(int x, float2 v, Before before) {
    if (x >= W) return v;
    float gradient = schedule.gradient(v, before.slope, slope[left_of(x)] + slope[right_of(x)]);
    if (before.motion.phase == (gradient > 0 ? lowest : highest)) gradient = 0;
    Motion now = schedule.descend(before.motion, gradient);
    phase[x] = fminf(fmaxf(now.phase, lowest), highest), velocity[x] = now.velocity;
    return v;
  }
};

STEP_ROW_KERNEL step_within(float2* slm, float* phase, float* velocity, const Schedule* schedule,
                            const float2* __restrict__ slope, float lowest, float highest) {
  int at = blockIdx.x * W;
  StepWithin stage{phase + at, velocity + at, slope + at, *schedule, lowest, highest};
  row_pass(row_of(slm, 0, blockIdx.x), stage);
}
