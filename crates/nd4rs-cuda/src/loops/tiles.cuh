
// The element-wise kernel for transposed inputs. A block takes a square tile: it reads those inputs
// down their columns into shared memory, and then works along the rows, so all accesses coalesce.

// An input whose packs lie along the columns.
template <class Access> struct Staged : Access {};

template <class Access> constexpr bool IS_STAGED = false;
template <class Access> constexpr bool IS_STAGED<Staged<Access>> = true;

template <class Formula, int RANK, int SIDE, class Output, class... Inputs> struct Tiles {
    using Work = typename Formula::Work;
    // The spare element spreads a row over the banks.
    using Columns = Work[SIDE][SIDE + 1];
    static constexpr int INPUTS = sizeof...(Inputs), WIDTH = Output::WIDTH, LINE_PACKS = SIDE / WIDTH;

    alignas(8) Work parameter;
    // The output, then the inputs.
    Places<1 + INPUTS> first;
    Axis<1 + INPUTS> row, column;
    // From tile to tile: along the rows, down the columns, and then along the other axes.
    Walk<RANK, 1 + INPUTS> walk;

    // A tile's first elements, and its size, which is less than SIDE at an edge.
    struct Tile {
        Places<1 + INPUTS> corner;
        u32 width, height;
    };

    template <int BLOCK> __device__ void run(u64 block, u32 thread) const {
        __shared__ Columns staged[(IS_STAGED<Inputs> + ...)];
        const u32 across = (row.length + SIDE - 1) / SIDE, down = (column.length + SIDE - 1) / SIDE;
        const Tile tile = {walk.from(first, block), side(row, u32(block) % across),
                           side(column, u32(block) / across % down)};
        int input = 0, stage = 0;
        ((fill<Inputs, BLOCK>(staged + stage, tile, input++, thread), stage += IS_STAGED<Inputs>), ...);
        __syncthreads();

#pragma unroll
        for (u32 turn = 0; turn * BLOCK < SIDE * LINE_PACKS; ++turn) {
            const u32 pack = turn * BLOCK + thread, y = pack / LINE_PACKS, x = pack % LINE_PACKS * WIDTH;
            if (x >= tile.width || y >= tile.height) continue;
            Work in[WIDTH][INPUTS];
            input = stage = 0;
            ((load<Inputs>(in, staged + stage, tile, input++, x, y), stage += IS_STAGED<Inputs>), ...);
            Output::template store<Formula>(place(tile, 0, x, y), parameter, in);
        }
    }

    static __device__ u32 side(const Axis<1 + INPUTS>& axis, u64 tile) {
        return at_most(axis.length - tile * SIDE, SIDE);
    }

    __device__ char* place(const Tile& tile, int operand, u32 x, u32 y) const {
        return tile.corner.of[operand] + i64(x) * row.bytes[operand] + i64(y) * column.bytes[operand];
    }

    template <class Input, int BLOCK>
    __device__ void fill(Columns* columns, const Tile& tile, int input, u32 thread) const {
        if constexpr (IS_STAGED<Input>) {
#pragma unroll
            for (u32 turn = 0; turn * BLOCK < SIDE * LINE_PACKS; ++turn) {
                const u32 pack = turn * BLOCK + thread, x = pack / LINE_PACKS, y = pack % LINE_PACKS * WIDTH;
                if (SIDE * LINE_PACKS < BLOCK && x >= SIDE) break;
                // Past an edge it loads the corner again, as a branch would keep the loads apart.
                const bool is_inside = x < tile.width && y < tile.height;
                Work lanes[WIDTH][1];
                Input::load(place(tile, 1 + input, is_inside ? x : 0, is_inside ? y : 0), lanes, 0);
#pragma unroll
                for (int lane = 0; lane < WIDTH; ++lane) (*columns)[x][y + lane] = lanes[lane][0];
            }
        }
    }

    template <class Input>
    __device__ void load(Work (&in)[WIDTH][INPUTS], const Columns* columns, const Tile& tile, int input,
                         u32 x, u32 y) const {
        if constexpr (IS_STAGED<Input>) {
#pragma unroll
            for (int lane = 0; lane < WIDTH; ++lane) in[lane][input] = (*columns)[x + lane][y];
        } else {
            Input::load(place(tile, 1 + input, x, y), in, input);
        }
    }
};
