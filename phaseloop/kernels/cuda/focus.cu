// Each pixel of the region at its own plane, and the adjoint: the twin of PlainFocus.

// Its fetch says whether a column's pixel belongs to this plane.
struct Own {
  const unsigned char* planes;
  int plane;
  DEV bool fetch(int x) { return unsigned(x - LEFT) < RW && planes[x - LEFT] == plane; }
};

struct WriteOwn : Own {
  static constexpr bool FINISHES = true, BEGINS = false;
  float2* pixels;
  DEV float2 apply(int x, float2 v, bool own) {
    if (own) pixels[x - LEFT] = v;
    return v;
  }
};

struct ReadOwn : Own {
  static constexpr bool FINISHES = false, BEGINS = true;
  const float2* pixels;
  DEV float2 apply(int x, float2, bool own) { return own ? pixels[x - LEFT] : float2{0, 0}; }
};

// Blocks are (plane, row).
ROW_KERNEL write_own(float2* planes, const int* used, const unsigned char* plane, float2* shown) {
  int p = blockIdx.x, y = blockIdx.y;
  if (!row_is_used(used, p, TOP + y)) return;
  WriteOwn stage{{plane + y * RW, p}, shown + y * RW};
  row_pass(row_of(planes, p, TOP + y), stage);
}

ROW_KERNEL read_own(float2* planes, const int* used, const unsigned char* plane, const float2* gradient) {
  int p = blockIdx.x, y = blockIdx.y;
  if (!row_is_used(used, p, TOP + y)) return;
  ReadOwn stage{{plane + y * RW, p}, gradient + y * RW};
  row_pass(row_of(planes, p, TOP + y), stage);
}
