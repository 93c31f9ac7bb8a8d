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

struct Motion { float phase, velocity; };

// The start of Schedule's state, and the twins of its `gradient` and `descend`.
struct Schedule {
  float step, momentum, boost;

  // `sides` is the sum of the slopes to the left and right.
  DEV float gradient(float2 v, float2 slope, float2 sides) const {
    float2 mean = slope * 0.5f + sides * 0.25f;
    float whole = intensity(slope), left = intensity(mean), most = MOST_EXTRA;
    float extra = (v * conjugate(mean)).y * boost * (whole - left) / (whole + boost * left);
    return (v * conjugate(slope)).y + fminf(fmaxf(extra, -most), most);
  }

  DEV Motion descend(Motion before, float gradient) const {
    float moving = momentum * before.velocity + gradient;
    return {before.phase - step * (gradient + momentum * moving), moving};
  }
};

// The SLM's edges are mirrors.
DEV int left_of(int x) { return x ? x - 1 : 1; }
DEV int right_of(int x) { return x < W - 1 ? x + 1 : W - 2; }

// Blocks are (plane, row): neighbours share a row of the target in the cache.
BUSY_ROW_KERNEL residual(float2* planes, const int* used, const int* target, double* loss) {
  int p = blockIdx.x, y = blockIdx.y;
  if (!row_is_used(used, p, TOP + y)) return;
  Residual stage{target + y * RW, p, 0};
  row_pass(row_of(planes, p, TOP + y), stage);
  add_loss<RowFft::THREADS>(loss, stage.loss);
}
