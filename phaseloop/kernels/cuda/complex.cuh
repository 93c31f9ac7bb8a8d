// Complex arithmetic on float2.
#define DEV __device__ __forceinline__
#define UNROLL _Pragma("unroll")

constexpr float PI = 3.14159265f;

DEV float2 operator+(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
DEV float2 operator-(float2 a, float2 b) { return {a.x - b.x, a.y - b.y}; }
DEV float2 operator*(float2 a, float2 b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }
DEV float2 operator*(float2 a, float s) { return {a.x * s, a.y * s}; }
DEV float2 conjugate(float2 a) { return {a.x, -a.y}; }
DEV float intensity(float2 a) { return a.x * a.x + a.y * a.y; }

// exp(i phase). The fast sine is accurate only within a few turns of zero.
DEV float2 field_of(float phase) { return {__cosf(phase), __sinf(phase)}; }

// exp(2 pi i turns), however many.
DEV float2 phasor(float turns) { return field_of(2 * PI * (turns - rintf(turns))); }
