/* The layout of the IBS registers, from Zen 1 on. Bits that we do not use are left out. */
#pragma once

#include <stdint.h>

#define BIT64(n) (UINT64_C(1) << (n))

/* The capability word, CPUID 8000_001B EAX. */
#define CAPS_BOTH_UNITS 0x7U
#define CAPS_BRANCH_TARGET (1U << 5)
#define CAPS_RIP_INVALID (1U << 7)
#define CAPS_FETCH_EXTENDED (1U << 9)
#define CAPS_DATA4 (1U << 10)
#define CAPS_ZEN4 (1U << 11)
#define CAPS_FETCH_FILTER (1U << 14)
#define CAPS_DTLB_PAGE_SIZE (1U << 19)

#define OP_CTL_PERIOD(ctl) (((ctl)&0xffff) << 4 | ((ctl)&0x7f00000))
#define OP_CTL_L3_MISS_ONLY BIT64(16)
#define OP_CTL_ENABLED BIT64(17)
#define OP_CTL_VALID BIT64(18)
#define OP_CTL_COUNT_OPS BIT64(19)
#define OP_CTL_LATENCY_THRESHOLD(ctl) ((uint32_t)((ctl) >> 59 & 15) * 128 + 128)
#define OP_CTL_LATENCY_FILTER BIT64(63)

#define OP_DATA_TAG_TO_RETIRE(data) ((uint16_t)((data) >> 16))
#define OP_DATA_RETURN BIT64(34)
#define OP_DATA_TAKEN BIT64(35)
#define OP_DATA_MISPREDICTED BIT64(36)
#define OP_DATA_BRANCH BIT64(37)
#define OP_DATA_RIP_INVALID BIT64(38)
#define OP_DATA_MICROCODE BIT64(40)

#define DATA2_SOURCE_LOW(data2) ((unsigned)((data2)&7))
#define DATA2_SOURCE_HIGH(data2) ((unsigned)((data2) >> 3 & 0x18))
#define DATA2_REMOTE_NODE BIT64(4)
#define DATA2_LINE_OWNED BIT64(5) /* clear means modified */

#define DATA3_LOAD BIT64(0)
#define DATA3_STORE BIT64(1)
#define DATA3_L1_TLB_MISS BIT64(2)
#define DATA3_L2_TLB_MISS BIT64(3)
#define DATA3_TLB_HIT_2M (BIT64(4) | BIT64(6))
#define DATA3_TLB_HIT_1G (BIT64(5) | BIT64(19))
#define DATA3_PAGE_SIZE(data3) ((data3) >> 4 & 3) /* with CAPS_DTLB_PAGE_SIZE */
#define DATA3_L1_MISS BIT64(7)
#define DATA3_MISALIGNED BIT64(8)
#define DATA3_UNCACHEABLE BIT64(14)
#define DATA3_LOCKED BIT64(15)
#define DATA3_JOINED_MISS BIT64(16) /* DcMissNoMabAlloc */
#define DATA3_LINEAR_VALID BIT64(17)
#define DATA3_PHYSICAL_VALID BIT64(18)
#define DATA3_L2_MISS BIT64(20)
#define DATA3_SOFTWARE_PREFETCH BIT64(21)
#define DATA3_MISS_LATENCY(data3) ((uint16_t)((data3) >> 32))
#define DATA3_TLB_REFILL_LATENCY(data3) ((uint16_t)((data3) >> 48))

#define FETCH_CTL_PERIOD(ctl) (((ctl)&0xffff) << 4)
#define FETCH_CTL_LATENCY(ctl) ((uint16_t)((ctl) >> 32))
#define FETCH_CTL_ENABLED BIT64(48)
#define FETCH_CTL_VALID BIT64(49)
#define FETCH_CTL_COMPLETE BIT64(50)
#define FETCH_CTL_L1_MISS BIT64(51)
#define FETCH_CTL_PHYSICAL_VALID BIT64(52)
#define FETCH_CTL_PAGE_SIZE(ctl) ((ctl) >> 53 & 3)
#define FETCH_CTL_L1_TLB_MISS BIT64(55)
#define FETCH_CTL_L2_TLB_MISS BIT64(56)
#define FETCH_CTL_RANDOMISE BIT64(57)
#define FETCH_CTL_L2_MISS BIT64(58)
#define FETCH_CTL_L3_MISS_ONLY BIT64(59)
#define FETCH_CTL_OP_CACHE_MISS BIT64(60)
#define FETCH_CTL_L3_MISS BIT64(61)

/* Both counters ignore the low four bits of a period. */
#define IBS_PERIOD_STEP 16
