/* ---- What differs between compilers ---- */

#ifdef __AVR__
#include <avr/pgmspace.h>
#define HB_FLASH PROGMEM
#else
#define HB_FLASH
#endif

/* Each entry point gets its own copy of the helpers, with the model's constants folded in. */
#ifdef __GNUC__
#define HB_INLINE static inline __attribute__((always_inline))
#else
#define HB_INLINE static inline
#endif

/* Unrolling pays only where a word of votes takes one load. */
#if HB_UNROLL_VOTES && (defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 8)) && \
    (defined(__ARM_FEATURE_UNALIGNED) || defined(__x86_64__))
#define HB_UNROLL _Pragma("GCC unroll 8")
#else
#define HB_UNROLL
#endif
