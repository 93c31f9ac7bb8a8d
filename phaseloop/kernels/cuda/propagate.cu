// Propagation of complex fields and its adjoint: the passes, with stages that only read and write.

struct AddAmplitude {
  static constexpr bool FINISHES = true, BEGINS = false;
  float* pixels;
  DEV float fetch(int x) { return unsigned(x - LEFT) < RW ? pixels[x - LEFT] : 0; }
  DEV float2 apply(int x, float2 v, float before) {
    if (unsigned(x - LEFT) < RW) pixels[x - LEFT] = before + sqrtf(intensity(v));
    return v;
  }
};

// Blocks are (row, image).
ROW_KERNEL read_planes(float2* planes, const float2* fields) {
  Read<LEFT, RW> stage{fields + (blockIdx.y * (size_t)RH + blockIdx.x) * RW};
  row_pass(row_of(planes, blockIdx.y, TOP + blockIdx.x), stage);
}

ROW_KERNEL write_planes(float2* planes, float2* fields) {
  Write<LEFT, RW> stage{fields + (blockIdx.y * (size_t)RH + blockIdx.x) * RW};
  row_pass(row_of(planes, blockIdx.y, TOP + blockIdx.x), stage);
}

ROW_KERNEL add_amplitudes(float2* planes, float* totals) {
  AddAmplitude stage{totals + (blockIdx.y * (size_t)RH + blockIdx.x) * RW};
  row_pass(row_of(planes, blockIdx.y, TOP + blockIdx.x), stage);
}
