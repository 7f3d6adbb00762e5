// Atomics. Threads take turns, so a plain update is atomic; the stand-in only has to check the address.

template <class T> struct __StandInSame {
    typedef T Type;
};

#define __stand_in_atomic_update(name, reads, updated)                                                    \
    template <class T> __stand_in_unchecked T name(T* address, typename __StandInSame<T>::Type value) { \
        __stand_in_atomic(address, sizeof(T), reads);                                                     \
        T old = *address;                                                                                 \
        *address = updated;                                                                               \
        return old;                                                                                       \
    }
__stand_in_atomic_update(atomicAdd, true, old + value)
__stand_in_atomic_update(atomicSub, true, old - value)
__stand_in_atomic_update(atomicExch, false, value)
__stand_in_atomic_update(atomicMin, true, value < old ? value : old)
__stand_in_atomic_update(atomicMax, true, value > old ? value : old)
__stand_in_atomic_update(atomicAnd, true, old & value)
__stand_in_atomic_update(atomicOr, true, old | value)
__stand_in_atomic_update(atomicXor, true, old ^ value)
__stand_in_atomic_update(atomicInc, true, old >= value ? 0 : old + 1)
__stand_in_atomic_update(atomicDec, true, old == 0 || old > value ? value : old - 1)

template <class T>
__stand_in_unchecked T atomicCAS(T* address, typename __StandInSame<T>::Type expected,
                                 typename __StandInSame<T>::Type value) {
    __stand_in_atomic(address, sizeof(T), true);
    T old = *address;
    if (old == expected) *address = value;
    return old;
}

#define atomicAdd_system atomicAdd
#define atomicCAS_system atomicCAS
#define atomicExch_system atomicExch
#define atomicOr_system atomicOr
#define __threadfence __stand_in_fence
#define __threadfence_system __stand_in_fence
#define __threadfence_block() ((void)0)
