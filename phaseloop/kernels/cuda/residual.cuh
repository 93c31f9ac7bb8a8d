// What the `fast` solver does at the planes, and its step.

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

// One Nesterov step: the twin of Schedule.descend.
struct Motion {
  float phase, velocity;
  DEV Motion after(float gradient, float length, float momentum) const {
    float moving = momentum * velocity + gradient;
    return {phase - length * (gradient + momentum * moving), moving};
  }
};

// Blocks are (plane, row): neighbours share a row of the target in the cache.
BUSY_ROW_KERNEL residual(float2* planes, const int* used, const int* target, double* loss) {
  int p = blockIdx.x, y = blockIdx.y;
  if (!row_is_used(used, p, TOP + y)) return;
  Residual stage{target + y * RW, p, 0};
  row_pass(row_of(planes, p, TOP + y), stage);
  add_loss<RowFft::THREADS>(loss, stage.loss);
}
