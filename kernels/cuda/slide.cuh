// How a convolution's kernel moves along one axis. Positions are unsigned, so one comparison checks both ends.

struct Slide {
    Divisor stride;
    // Where the first tap of the first output falls. Padding makes it negative.
    i64 origin;
    u64 dilation, taps, inputs, outputs;

    // The input under a tap of an output, which may be in the padding.
    INLINE Index input_of(Index output, Index tap) const {
        return output * (Index)stride.size + tap * (Index)dilation + (Index)origin;
    }

    // The output that has this tap over an input. There may be none.
    INLINE Index output_of(Index input, Index tap) const {
        const Index distance = input - tap * (Index)dilation - (Index)origin, output = stride.divide(distance);
        return (Offset)distance >= 0 && output * (Index)stride.size == distance ? output : (Index)outputs;
    }

    INLINE bool has_input(Index input) const { return input < (Index)inputs; }
    INLINE bool has_output(Index output) const { return output < (Index)outputs; }
};
