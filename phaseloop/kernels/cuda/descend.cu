// The solver's stages: the twin of PlainDescent in plain.py.
//   start:      read_layers -> gather -> double_phase
//   iteration:  spread_keeping_rim -> residual -> gather_pricing_rim -> step

DEV float2 field_of(float phase) { return phasor(phase * (0.5f / PI)); }

// Adds every thread's share to the loss, with eight atomic additions a block.
template <int THREADS> DEV void add_loss(double* slots, float share) {
  float* shares = (float*)shared;
  __syncthreads();
  shares[threadIdx.x] = share;
  __syncthreads();
  if (threadIdx.x >= 8) return;
  float sum = 0;
  UNROLL for (int i = 0; i < THREADS; i += 8) if (i + threadIdx.x < THREADS) sum += shares[i + threadIdx.x];
  atomicAdd(slots + (8 * (blockIdx.x + blockIdx.y) + threadIdx.x) % LOSS_SLOTS, (double)sum);
}

struct ReadLayer {
  static constexpr bool FINISHES = false, BEGINS = true;
  const float* canvas;
  const unsigned char* layer;
  DEV float fetch(int x) { return x < W ? canvas[x] * layer[x] : 0; }
  DEV float2 apply(int, float2, float amplitude) { return {amplitude * (1.f / LAYER_UNIT), 0}; }
};

// Two phases on a checkerboard whose mean is the field. Centred on pi, which is mid-grey.
struct DoublePhase {
  static constexpr bool FINISHES = true, BEGINS = true;
  float *phase, *velocity;
  int y;
  DEV int fetch(int) { return 0; }
  DEV float2 apply(int x, float2 v, int) {
    if (x >= W) return {0, 0};
    float mean = atan2f(v.y, v.x + DARK_BIAS);
    float swing = acosf(fminf(fmaxf((v * conjugate(field_of(mean))).x, -1), 1));
    float result = PI + mean + ((x + x / CARRIER_RUN + y + y / CARRIER_RUN) & 1 ? -swing : swing);
    phase[x] = result, velocity[x] = 0;
    return field_of(result);
  }
};

// The gradient of half the squared amplitude error, on the pixels that belong to this plane.
struct Residual {
  static constexpr bool FINISHES = true, BEGINS = true;
  const int* target;
  int plane;
  float loss;
  DEV int fetch(int x) { return unsigned(x - LEFT) < RW ? target[x - LEFT] : PLANE_BITS; }
  DEV float2 apply(int, float2 v, int pixel) {
    float wanted = __int_as_float(pixel & ~PLANE_BITS), squared = intensity(v) + 1e-18f;
    float share = (pixel & PLANE_BITS) == plane ? 1 - wanted * rsqrtf(squared) : 0;
    v = v * share;
    loss += intensity(v);
    return v;
  }
};

// From the field's gradient to the phase's, and one Nesterov step.
struct Step {
  static constexpr bool FINISHES = true, BEGINS = true;
  float *phase, *velocity;
  float length, momentum;
  struct Before { float phase, velocity; };
  DEV Before fetch(int x) { return x < W ? Before{phase[x], velocity[x]} : Before{0, 0}; }
  DEV float2 apply(int x, float2 v, Before before) {
    if (x >= W) return {0, 0};
    float gradient = (v * conjugate(field_of(before.phase))).y;
    float moving = momentum * before.velocity + gradient;
    float result = before.phase - length * (gradient + momentum * moving);
    phase[x] = result, velocity[x] = moving;
    return field_of(result);
  }
};

// Positive only on the passband's rim, which is all of the spectrum that the two stages below touch.
DEV float rim_weight(const Optics& optics, int column, int row) {
  float2 f = frequency(column, row);
  float iris = 1 - fabsf(optics.clearance(f)) * (1 / RIM);
  if (!NYQUIST_PASSES) return RIM_WEIGHT * iris;
  float nyquist = (1 - (0.5f - fmaxf(fabsf(f.x), fabsf(f.y))) * (1 / RIM)) * optics.passband(f);
  return RIM_WEIGHT * fmaxf(iris, nyquist);
}

// Both stages skip weights this small, the reader a few more, so rounding cannot set them at odds.
constexpr float FAINT = 1e-5f;

struct KeepRim {
  float2* rim;
  DEV float2 apply(const Optics& optics, int column, int row, float2 v) {
    if (rim_weight(optics, column, row) > FAINT) rim[row * BAND + column] = v;
    return v;
  }
};

struct PriceRim {
  const float2* rim;
  float loss;
  DEV float2 apply(const Optics& optics, int column, int row, float2 v) {
    float weight = rim_weight(optics, column, row);
    if (weight < 10 * FAINT) return v;
    float2 kept = rim[row * BAND + column], price = kept * (weight * NORM);
    loss += price.x * kept.x + price.y * kept.y;
    return v + price;
  }
};

// Blocks are (plane, row): neighbours share a row of the canvas or the target in the cache.
ROW_KERNEL read_layers(float2* planes, const int* used, const float* canvas, const unsigned char* layers) {
  int p = blockIdx.x, y = blockIdx.y;
  if (!row_is_used(used, p, y)) return;
  ReadLayer stage{canvas + y * W, layers + (p * H + y) * W};
  row_pass(row_of(planes, p, y), stage);
}

BUSY_ROW_KERNEL residual(float2* planes, const int* used, const int* target, double* loss) {
  int p = blockIdx.x, y = blockIdx.y;
  if (!row_is_used(used, p, TOP + y)) return;
  Residual stage{target + y * RW, p, 0};
  row_pass(row_of(planes, p, TOP + y), stage);
  add_loss<RowFft::THREADS>(loss, stage.loss);
}

// Blocks are rows.
ROW_KERNEL double_phase(float2* slm, float* phase, float* velocity) {
  int y = blockIdx.x;
  DoublePhase stage{phase + y * W, velocity + y * W, y};
  row_pass(row_of(slm, 0, y), stage);
}

ROW_KERNEL step(float2* slm, float* phase, float* velocity, const float* schedule) {
  int y = blockIdx.x;
  Step stage{phase + y * W, velocity + y * W, schedule[0], schedule[1]};
  row_pass(row_of(slm, 0, y), stage);
}

COLUMN_KERNEL spread_keeping_rim(const float2* slm, float2* planes, const int* used, OPTICS_PARAMETERS, float2* rim) {
  KeepRim stage{rim};
  spread_pass(slm, planes, used, OPTICS, stage);
}

COLUMN_KERNEL gather_pricing_rim(float2* slm, const float2* planes, const int* used, OPTICS_PARAMETERS,
                                 const float2* rim, double* loss) {
  PriceRim stage{rim, 0};
  gather_pass(slm, planes, used, OPTICS, stage);
  add_loss<ColumnFft::THREADS>(loss, stage.loss);
}
