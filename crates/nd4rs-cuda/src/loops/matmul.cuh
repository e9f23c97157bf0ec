
// A plain matrix product, with a thread for each result. The formula takes the sum and the bias.

template <class Formula, int RANK, class Target, class Factor, bool HAS_BIAS> struct Matmul {
    using Work = typename Formula::Work;

    u64 results, depth;
    // Along the sum, in elements.
    i64 a_step, b_step;
    // The result, its row of a, its column of b, and its bias.
    Places<3 + HAS_BIAS> first;
    Walk<RANK, 3 + HAS_BIAS> walk;

    template <int BLOCK> __device__ void run(u64 block, u32 thread) const {
        const u64 index = block * BLOCK + thread;
        if (index >= results) return;
        const auto places = walk.from(first, index);
        const auto a = reinterpret_cast<const Factor*>(places.of[1]);
        const auto b = reinterpret_cast<const Factor*>(places.of[2]);

        Work in[1 + HAS_BIAS] = {};
        for (i64 k = 0; k < i64(depth); ++k) in[0] += Work(a[k * a_step]) * Work(b[k * b_step]);
        if constexpr (HAS_BIAS) in[1] = Work(*reinterpret_cast<const Target*>(places.of[3]));
        *reinterpret_cast<Target*>(places.of[0]) = Target(evaluate<Formula, 1 + HAS_BIAS>(Work(), in));
    }
};
