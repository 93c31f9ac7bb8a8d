// The solver's stages: the twin of PlainDescent in plain_descent.py.
//   start:      read_layers -> gather -> double_phase
//   iteration:  spread_keeping_rim -> residual -> gather_pricing_rim -> step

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

// From the field's gradient to the phase's, and one Nesterov step.
struct Step {
  static constexpr bool FINISHES = true, BEGINS = true;
  float *phase, *velocity;
  Schedule schedule;
  struct Before { Motion motion; float left, right; };
  DEV Before fetch(int x) {  // the FFT's barriers lie between these reads and the neighbours' writes
    x = min(x, W - 1);
    return {{phase[x], velocity[x]}, phase[left_of(x)], phase[right_of(x)]};
  }
  DEV float2 apply(int x, float2 v, Before before) {
    if (x >= W) return {0, 0};
    float2 sides = field_of(before.left) + field_of(before.right);
    float gradient = schedule.gradient(v, field_of(before.motion.phase), sides);
    Motion now = schedule.descend(before.motion, gradient);
    phase[x] = now.phase, velocity[x] = now.velocity;
    return field_of(now.phase);
  }
};

struct ReadPhase {
  static constexpr bool FINISHES = false, BEGINS = true;
  const float* phase;
  DEV float fetch(int x) { return x < W ? phase[x] : 0; }
  DEV float2 apply(int x, float2, float value) { return x < W ? field_of(value) : float2{0, 0}; }
};

// Blocks are (plane, row): neighbours share a row of the canvas in the cache.
ROW_KERNEL read_layers(float2* planes, const int* used, const float* canvas, const unsigned char* layers) {
  int p = blockIdx.x, y = blockIdx.y;
  if (!row_is_used(used, p, y)) return;
  ReadLayer stage{canvas + y * W, layers + (p * H + y) * W};
  row_pass(row_of(planes, p, y), stage);
}

// Blocks are rows.
ROW_KERNEL double_phase(float2* slm, float* phase, float* velocity) {
  int y = blockIdx.x;
  DoublePhase stage{phase + y * W, velocity + y * W, y};
  row_pass(row_of(slm, 0, y), stage);
}

ROW_KERNEL read_phase(float2* slm, const float* phase) {
  ReadPhase stage{phase + blockIdx.x * W};
  row_pass(row_of(slm, 0, blockIdx.x), stage);
}

STEP_ROW_KERNEL step(float2* slm, float* phase, float* velocity, const Schedule* schedule) {
  int y = blockIdx.x;
  Step stage{phase + y * W, velocity + y * W, *schedule};
  row_pass(row_of(slm, 0, y), stage);
}
