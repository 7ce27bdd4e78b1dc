//go:build !purego

#include "textflag.h"

// Each stream has two state registers, and four that hold the last 16 words of its message schedule.
// SHA256RNDS2 reads its two message words from X0.
#define A_ABEF X1
#define A_CDGH X2
#define A0 X3
#define A1 X4
#define A2 X5
#define A3 X6
#define B_ABEF X7
#define B_CDGH X8
#define B0 X9
#define B1 X10
#define B2 X11
#define B3 X12
#define TEMP X13
#define SWAP_MASK X14

// ROUNDS runs rounds 4*group to 4*group+3 of both streams, on the message words a and b.
#define ROUNDS(group, a, b) \
	VPADDD      (16*group)(AX), a, X0 \
	SHA256RNDS2 X0, A_ABEF, A_CDGH    \
	VPSHUFD     $0x0e, X0, TEMP       \
	VPADDD      (16*group)(AX), b, X0 \
	SHA256RNDS2 X0, B_ABEF, B_CDGH    \
	VPSHUFD     $0x0e, X0, X15        \
	VMOVDQA     TEMP, X0              \
	SHA256RNDS2 X0, A_CDGH, A_ABEF    \
	VMOVDQA     X15, X0               \
	SHA256RNDS2 X0, B_CDGH, B_ABEF

#define LOAD_ROUNDS(group, a, b) \
	VMOVDQU (16*group)(SI), a \
	VMOVDQU (16*group)(DI), b \
	VPSHUFB SWAP_MASK, a, a   \
	VPSHUFB SWAP_MASK, b, b   \
	ROUNDS(group, a, b)

// SCHEDULE replaces the oldest four message words, w0, with the next four.
#define SCHEDULE(w0, w1, w2, w3) \
	SHA256MSG1 w1, w0           \
	VPALIGNR   $4, w2, w3, TEMP \
	VPADDD     TEMP, w0, w0     \
	SHA256MSG2 w3, w0

#define SIXTEEN_ROUNDS(group) \
	SCHEDULE(A0, A1, A2, A3)  \
	SCHEDULE(B0, B1, B2, B3)  \
	ROUNDS(group, A0, B0)     \
	SCHEDULE(A1, A2, A3, A0)  \
	SCHEDULE(B1, B2, B3, B0)  \
	ROUNDS((group+1), A1, B1) \
	SCHEDULE(A2, A3, A0, A1)  \
	SCHEDULE(B2, B3, B0, B1)  \
	ROUNDS((group+2), A2, B2) \
	SCHEDULE(A3, A0, A1, A2)  \
	SCHEDULE(B3, B0, B1, B2)  \
	ROUNDS((group+3), A3, B3)

// func hashBlocks(a, b *[8]uint32, p, q *byte, size int)
TEXT ·hashBlocks(SB), NOSPLIT, $64-40
	MOVQ    a+0(FP), R8
	MOVQ    b+8(FP), R9
	MOVQ    p+16(FP), SI
	MOVQ    q+24(FP), DI
	MOVQ    size+32(FP), CX
	LEAQ    ·RoundConstants(SB), AX
	VMOVDQU ·ByteSwapMask(SB), SWAP_MASK
	VMOVDQU (R8), A_ABEF
	VMOVDQU 16(R8), A_CDGH
	VMOVDQU (R9), B_ABEF
	VMOVDQU 16(R9), B_CDGH

block:
	VMOVDQU A_ABEF, (SP)
	VMOVDQU A_CDGH, 16(SP)
	VMOVDQU B_ABEF, 32(SP)
	VMOVDQU B_CDGH, 48(SP)
	LOAD_ROUNDS(0, A0, B0)
	LOAD_ROUNDS(1, A1, B1)
	LOAD_ROUNDS(2, A2, B2)
	LOAD_ROUNDS(3, A3, B3)
	SIXTEEN_ROUNDS(4)
	SIXTEEN_ROUNDS(8)
	SIXTEEN_ROUNDS(12)
	VPADDD  (SP), A_ABEF, A_ABEF
	VPADDD  16(SP), A_CDGH, A_CDGH
	VPADDD  32(SP), B_ABEF, B_ABEF
	VPADDD  48(SP), B_CDGH, B_CDGH
	ADDQ    $64, SI
	ADDQ    $64, DI
	SUBQ    $64, CX
	JNZ     block

	VMOVDQU A_ABEF, (R8)
	VMOVDQU A_CDGH, 16(R8)
	VMOVDQU B_ABEF, (R9)
	VMOVDQU B_CDGH, 16(R9)
	RET

// func hasSHAExtensions() bool
TEXT ·hasSHAExtensions(SB), NOSPLIT, $0-1
	MOVL  $7, AX
	XORL  CX, CX
	CPUID
	BTL   $29, BX
	SETCS ret+0(FP)
	RET
