// The angular-spectrum transfer function, computed in registers: the twin of transfer.py.
// Lengths are in pixels, frequencies in cycles per pixel, and phases in turns.

constexpr float NORM = 1.f / NX / NY;  // all that the unnormalised FFTs leave over

struct Plane { float distance, piston; };

// A kernel's parameters that make up an Optics, and the Optics made of them.
#define OPTICS_PARAMETERS \
  int count, const Plane* stack, const float2* factors, const float2* pupil, float wavelength, \
  float cutoff, float edge
#define OPTICS Optics{count, stack, factors, pupil, wavelength, cutoff, edge}

// The frequency of one bin of a band column.
DEV float2 frequency(int column, int row) {
  return {(column - BAND / 2) * (1.f / NX), (2 * row < NY ? row : row - NY) * (1.f / NY)};
}

struct Optics {
  int count;
  const Plane* stack;
  const float2* factors;  // if SPLIT: for each plane, NY row factors and then NX column factors
  const float2* pupil;    // if PUPIL: [NY][BAND] measured gains
  float wavelength, cutoff, edge;

  // How far inside the iris a frequency is.
  DEV float clearance(float2 f) const { return cutoff - sqrtf(intensity(f)); }

  DEV float passband(float2 f) const { return __saturatef(0.5f + clearance(f) * (0.5f / edge)); }

  // What the iris and the lenses leave of a bin, on the way out or on the way back.
  template <bool BACK> DEV float2 passed(float2 v, int column, int row) const {
    v = v * (passband(frequency(column, row)) * NORM);
    if (!PUPIL) return v;
    return v * (BACK ? conjugate(pupil[row * BAND + column]) : pupil[row * BAND + column]);
  }

  // Axial frequency minus 1 / wavelength; if SPLIT, minus the line factors' share too.
  // Both forms are free of cancellation.
  DEV float axial(float2 f) const {
    float a = wavelength * wavelength * f.x * f.x, b = wavelength * wavelength * f.y * f.y;
    float cosine = sqrtf(fmaxf(1 - a - b, 1e-12f));
    if (!SPLIT) return -wavelength * intensity(f) / (1 + cosine);
    float cos_x = sqrtf(fmaxf(1 - a, 1e-12f)), cos_y = sqrtf(fmaxf(1 - b, 1e-12f));
    return -a * b * (1 / (cosine + cos_y) + 1 / (1 + cos_x)) / (wavelength * (cosine + cos_x) * (1 + cos_y));
  }

  DEV float2 transfer(int p, Plane plane, float axial, int column, int row) const {
    float2 h = phasor(axial * plane.distance + plane.piston);
    if (!SPLIT) return h;
    const float2* factor = factors + p * (NY + NX);
    return h * factor[row] * factor[NY + (column + NX - BAND / 2) % NX];
  }
};
