
// The element-wise kernel. A pack is neighbouring elements of a row that a thread takes together.

// An operand whose packs are dense and aligned, so that each moves in one instruction.
template <class T, int N> struct Packed {
    static constexpr int WIDTH = N;

    struct alignas(sizeof(T) * N) Pack {
        T lanes[N];
    };

    template <class Work, int INPUTS>
    static __device__ void load(const char* place, Work (&lanes)[N][INPUTS], int input) {
        const Pack pack = *reinterpret_cast<const Pack*>(place);
#pragma unroll
        for (int lane = 0; lane < N; ++lane) lanes[lane][input] = Work(pack.lanes[lane]);
    }

    // Stores the formula of each lane's inputs.
    template <class Formula, class Work, int INPUTS>
    static __device__ void store(char* place, Work parameter, const Work (&lanes)[N][INPUTS]) {
        Pack pack;
#pragma unroll
        for (int lane = 0; lane < N; ++lane) {
            pack.lanes[lane] = T(evaluate<Formula, INPUTS>(parameter, lanes[lane]));
        }
        *reinterpret_cast<Pack*>(place) = pack;
    }
};

// An input that is one value along each row.
template <class T, int N> struct Repeated {
    template <class Work, int INPUTS>
    static __device__ void load(const char* place, Work (&lanes)[N][INPUTS], int input) {
        const Work value = Work(*reinterpret_cast<const T*>(place));
#pragma unroll
        for (int lane = 0; lane < N; ++lane) lanes[lane][input] = value;
    }
};

template <class Formula, int RANK, int PER_THREAD, class Output, class... Inputs> struct Rows {
    using Work = typename Formula::Work;
    static constexpr int INPUTS = sizeof...(Inputs), WIDTH = Output::WIDTH;

    alignas(8) Work parameter;
    u64 packs;
    // The output, then the inputs.
    Places<1 + INPUTS> first;
    Walk<RANK, 1 + INPUTS> walk;

    template <int BLOCK> __device__ void run(u64 block, u32 thread) const {
        const u64 start = block * (BLOCK * PER_THREAD) + thread;
        if (start >= packs) return;

        // Every load comes before any store. A turn past the end loads the first pack again.
        Work in[PER_THREAD][WIDTH][INPUTS];
        char* targets[PER_THREAD];
#pragma unroll
        for (int turn = 0; turn < PER_THREAD; ++turn) {
            const u64 pack = start + turn * BLOCK;
            const auto places = walk.from(first, pack < packs ? pack : start);
            targets[turn] = places.of[0];
            int input = 0;
            ((Inputs::load(places.of[1 + input], in[turn], input), ++input), ...);
        }
#pragma unroll
        for (int turn = 0; turn < PER_THREAD; ++turn) {
            if (start + turn * BLOCK >= packs) return;
            Output::template store<Formula>(targets[turn], parameter, in[turn]);
        }
    }
};
