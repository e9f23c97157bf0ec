
// One pass of a reduction. Each thread folds one part of one lane, and no two threads meet.

struct Sum {
    template <class T> static __device__ T start() { return 0; }
    template <class T> static __device__ T of(T total, T x) { return total + x; }
};

struct Max {
    template <class T> static __device__ T start() { return T(__uint_as_float(0xff800000)); }
    template <class T> static __device__ T of(T peak, T x) { return x > peak || x != x ? x : peak; }
};

template <class Formula, class Fold, int ACROSS, int ALONG, class... Inputs> struct Reduce {
    using Work = typename Formula::Work;
    static constexpr int INPUTS = sizeof...(Inputs);

    alignas(8) Work parameter;
    // Whether `partials` is [parts, lanes], and not [lanes, parts].
    u64 by_lanes;
    Work* partials;
    u64 lanes, parts, lane_length;
    Places<INPUTS> first;
    Walk<ACROSS, INPUTS> across;
    Walk<ALONG, INPUTS> along;

    template <int BLOCK> __device__ void run(u64 block, u32 thread) const {
        const u64 index = block * BLOCK + thread;
        if (index >= lanes * parts) return;
        const u64 lane = by_lanes ? index % lanes : index / parts;
        const u64 part = by_lanes ? index / lanes : index % parts;

        const auto lane_start = across.from(first, lane);
        Work result = Fold::template start<Work>();
        for (u64 position = part; position < lane_length; position += parts) {
            const auto places = along.from(lane_start, position);
            int input = 0;
            const Work in[] = {Work(*reinterpret_cast<const Inputs*>(places.of[input++]))...};
            result = Fold::of(result, evaluate<Formula, INPUTS>(parameter, in));
        }
        partials[index] = result;
    }
};
