// Runs the kernel named KERNEL one thread at a time: last first, as no order is promised.

static_assert(sizeof(Kernel) <= 4096, "a kernel's argument must fit 4 KiB");

extern "C" [[gnu::visibility("default")]]
void step_through_grid(const Kernel* argument, unsigned blocks, unsigned threads) {
    for (blockIdx.x = blocks; blockIdx.x-- > 0;) {
        for (barrier = UNSEEN;; barrier = PASSED) {
            for (threadIdx.x = threads; threadIdx.x-- > 0;) KERNEL(*argument);
            if (barrier != REACHED) break;
        }
    }
}
