//go:build !purego

#include "textflag.h"

// Multiplying the halves of a 128-bit lane by x^(1024+32) and x^(1024-32), modulo the polynomial, moves the lane
// 1024 bits forward in the message. The constants are bit-reflected, and shifted left by one.
DATA multipliers<>+0(SB)/8, $0x1e88ef372
DATA multipliers<>+8(SB)/8, $0x14a7fe880
GLOBL multipliers<>(SB), RODATA|NOPTR, $16

#define FOLD(offset, lanes) \
	VPCLMULQDQ $0x11, Y4, lanes, Y5    \
	VPCLMULQDQ $0x00, Y4, lanes, lanes \
	VPXOR      offset(SI), Y5, Y5      \
	VPXOR      Y5, lanes, lanes

// func foldBlocks(remainder *[128]byte, register uint32, p *byte, size int)
TEXT ·foldBlocks(SB), NOSPLIT, $0-32
	MOVQ           remainder+0(FP), DI
	MOVL           register+8(FP), AX
	MOVQ           p+16(FP), SI
	MOVQ           size+24(FP), CX
	LEAQ           -128(SI)(CX*1), CX
	VBROADCASTI128 multipliers<>(SB), Y4
	VMOVD          AX, X0
	VPXOR          (SI), Y0, Y0
	VMOVDQU        32(SI), Y1
	VMOVDQU        64(SI), Y2
	VMOVDQU        96(SI), Y3

block:
	ADDQ $128, SI
	FOLD(0, Y0)
	FOLD(32, Y1)
	FOLD(64, Y2)
	FOLD(96, Y3)
	CMPQ SI, CX
	JB   block

	VMOVDQU Y0, (DI)
	VMOVDQU Y1, 32(DI)
	VMOVDQU Y2, 64(DI)
	VMOVDQU Y3, 96(DI)
	VZEROUPPER
	RET
