// The loss of an iteration, summed on the device.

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
