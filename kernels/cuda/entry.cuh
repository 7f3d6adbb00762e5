// What is sorted: a key, and the position that it came from. No two of a line are equal, so any sort of them is stable.
//
// WIDE_ENTRY: whether the key or the position needs more than 32 bits.

#if WIDE_ENTRY
typedef u64 Key;
struct alignas(16) Entry {
    u64 high, low;

    static INLINE Entry of(Key key, u64 position) { return {key, position}; }
    INLINE Key key() const { return high; }
    INLINE u64 position() const { return low; }
    INLINE bool precedes(Entry other) const { return high < other.high || (high == other.high && low < other.low); }
};
#else
typedef u32 Key;
struct Entry {
    u64 bits;

    static INLINE Entry of(Key key, u64 position) { return {(u64)key << 32 | (u32)position}; }
    INLINE Key key() const { return (Key)(bits >> 32); }
    INLINE u64 position() const { return (u32)bits; }
    INLINE bool precedes(Entry other) const { return bits < other.bits; }
};
#endif

// Comes after every real entry.
INLINE Entry padding() { return Entry::of(~(Key)0, ~0ull); }
