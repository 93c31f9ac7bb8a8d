// Into and out of the passes, for complex fields.

// Takes WIDTH pixels into the row, from column FIRST on.
template <int FIRST, int WIDTH> struct Read {
  static constexpr bool FINISHES = false, BEGINS = true;
  const float2* pixels;
  DEV float2 fetch(int x) { return unsigned(x - FIRST) < WIDTH ? pixels[x - FIRST] : float2{0, 0}; }
  DEV float2 apply(int, float2, float2 pixel) { return pixel; }
};

template <int FIRST, int WIDTH> struct Write {
  static constexpr bool FINISHES = true, BEGINS = false;
  float2* pixels;
  DEV int fetch(int) { return 0; }
  DEV float2 apply(int x, float2 v, int) {
    if (unsigned(x - FIRST) < WIDTH) pixels[x - FIRST] = v;
    return v;
  }
};

// Blocks are rows.
ROW_KERNEL read_slm(float2* slm, const float2* field) {
  Read<0, W> stage{field + blockIdx.x * W};
  row_pass(row_of(slm, 0, blockIdx.x), stage);
}

ROW_KERNEL write_slm(float2* slm, float2* field) {
  Write<0, W> stage{field + blockIdx.x * W};
  row_pass(row_of(slm, 0, blockIdx.x), stage);
}

COLUMN_KERNEL spread(const float2* slm, float2* planes, const int* used, OPTICS_PARAMETERS) {
  KeepSpectrum stage;
  spread_pass(slm, planes, used, OPTICS, stage);
}
