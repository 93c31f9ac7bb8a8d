// The column passes of the solvers, which price the light on the passband's rim.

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
