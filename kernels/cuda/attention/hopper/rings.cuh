// Hopper's blocks of specialised warps. One stays on each multiprocessor and goes through many places. Four loading
// warps run ahead of the WARPS that multiply, and hand them tiles through rings in shared memory. So no team waits for
// another, and one's products run while the next works out its weights. No step is skipped for a mask.

#if SLOTS > 0

constexpr int LOADERS = 4 * WARP;

// The loaders give most of their registers to the others. Each of these must open its own branch of the kernel.
constexpr int LOADER_REGISTERS = 40, TEAM_REGISTERS = 232;
static_assert(WARPS == 8, "only then do the registers add up");
INLINE void become_loader() { asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" :: "n"(LOADER_REGISTERS)); }
INLINE void become_team() { asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" :: "n"(TEAM_REGISTERS)); }

// Visits this block's places, in a launch with no heads `together`. A causal mask makes a head's tiles ever shorter, so
// a block takes them in pairs, one from each end, for as long as there are enough to go round.
template <class Visit> INLINE void for_each_place(const Problem& problem, Visit visit) {
    for (u32 round = 0;; round++) {
        const u32 taken = round / 2 * 2 * gridDim.x, is_second = round % 2;
        const bool is_paired = taken + gridDim.x < problem.places;
        const u32 number = taken + (is_paired ? 2 * blockIdx.x + is_second : blockIdx.x + is_second * gridDim.x);
        if (number >= problem.places) return;
        const u32 turn = problem.tiles.remainder(number);
        visit(number - turn + (turn % 2 ? problem.tiles - 1 - turn / 2 : turn / 2));
    }
}

// An `mbarrier`. Its phase flips each time that all have arrived.
struct Signal {
    u64 state;

    INLINE void expect(u32 arrivals) {
        asm volatile("mbarrier.init.shared.b64 [%0], %1;" :: "r"(shared_address(this)), "r"(arrivals) : "memory");
    }
    INLINE void arrive() {
        asm volatile("mbarrier.arrive.shared.b64 _, [%0];" :: "r"(shared_address(this)) : "memory");
    }
    INLINE void arrive_after_copies() {
        asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" :: "r"(shared_address(this)) : "memory");
    }
    INLINE void wait_for_end_of(u32 phase) {
        asm volatile("{ .reg .pred ended; again: mbarrier.try_wait.parity.shared.b64 ended, [%0], %1;"
                     "@!ended bra again; }" :: "r"(shared_address(this)), "r"(phase) : "memory");
    }
};

// COUNT slots of SLOT_BYTES. Loaders fill them in turn, and each of the other warps takes and releases each.
template <int COUNT, int SLOT_BYTES> struct Ring {
    struct Signals {
        Signal filled[COUNT], released[COUNT];
    };
    u8* slots;
    Signals* signals;
    u32 next = 0, phase = 0;

    // A barrier must follow.
    INLINE Ring(u8* first_slot, void* own_signals) : slots(first_slot), signals((Signals*)own_signals) {
        if (threadIdx.x >= COUNT) return;
        signals->filled[threadIdx.x].expect(LOADERS);
        signals->released[threadIdx.x].expect(WARPS);
    }
    INLINE u8* slot(u32 number) const { return slots + number * SLOT_BYTES; }

    // `start_copies` is given the number of the next slot, once that is free.
    template <class StartCopies> INLINE void fill(StartCopies start_copies) {
        signals->released[next].wait_for_end_of(phase ^ 1);
        start_copies(next);
        signals->filled[advance()].arrive_after_copies();
    }

    // Waits until the next slot is filled, and gives its number.
    INLINE u32 take() {
        signals->filled[next].wait_for_end_of(phase);
        return advance();
    }
    INLINE void release(u32 number) const {
        __syncwarp();
        if (lane() == 0) signals->released[number].arrive();
    }

    INLINE u32 advance() {
        const u32 number = next++;
        if (next == COUNT) next = 0, phase ^= 1;
        return number;
    }
};

// All of shared memory: a ring of two for what a place keeps, a ring for what passes by it, and then their signals.
template <int KEPT_BYTES, int PASSING_BYTES> struct Rings {
    Ring<2, KEPT_BYTES> kept;
    Ring<SLOTS, PASSING_BYTES> passing;

    INLINE Rings()
        : kept(attention_shared, attention_shared + 2 * KEPT_BYTES + SLOTS * PASSING_BYTES),
          passing(kept.slot(2), kept.signals + 1) {
        __syncthreads();
    }
    INLINE void* end() const { return passing.signals + 1; }
};

#endif
