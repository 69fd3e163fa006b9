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

/* Hides how a value was computed, and emits no instruction. Without it, GCC keeps so many derived
 * counters and addresses that the loops run out of registers. */
#if defined(__GNUC__) && (defined(__arm__) || defined(__AVR__))
#define HB_KEEP(value) __asm__("" : "+r"(value))
#else
#define HB_KEEP(value) (void)0
#endif

/* Unrolling pays only where a word of votes takes one load. */
#if HB_UNROLL_VOTES && (defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 8)) && \
    !defined(__AVR__) && (HB_WORDS_PER_LOAD > 1 || defined(__ARM_FEATURE_UNALIGNED))
#define HB_UNROLL _Pragma("GCC unroll 8")
#else
#define HB_UNROLL
#endif
