/** The variables of a process that runs tensors. malloc and TensorFlow read them once, as the process starts. */

export function tensorEnvironment(threads: number): Record<string, string> {
  return {
    // Freed tensors stay in the heap, so that the next large one costs no page faults.
    MALLOC_MMAP_MAX_: "0",
    MALLOC_TRIM_THRESHOLD_: String(2 ** 40),
    TF_ENABLE_ONEDNN_OPTS: "1",
    TF_NUM_INTRAOP_THREADS: String(threads),
    // Ops run one at a time.
    TF_NUM_INTEROP_THREADS: "1",
    OMP_NUM_THREADS: String(threads),
    TF_FORCE_GPU_ALLOW_GROWTH: "true",
    TF_CPP_MIN_LOG_LEVEL: "2",
  };
}
