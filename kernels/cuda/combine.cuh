// How a scattered value meets the one that is there. It is chosen at run time, since a scatter waits for memory.
//
// T: the type of an element.

enum Combine : u32 { REPLACE, ADD, MUL, MAX, MIN };

typedef Computed<T>::Type Value;

// REPLACE does not come here: it copies bits, which keeps the payload of a NaN.
INLINE Value combined(Combine combine, Value a, Value b) {
    return combine == ADD ? plus(a, b) : combine == MUL ? times(a, b) : combine == MAX ? larger(a, b) : smaller(a, b);
}
