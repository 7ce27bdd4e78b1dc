// The copying of matches that symbols_amd64.s and replay_amd64.s share.

#define OUT DI
#define FROM SI
#define DISTANCE BX
#define LENGTH R13

// COPY_MATCH copies a match of any LENGTH from FROM, which is DISTANCE before OUT. It advances OUT, and jumps to next.
// It overwrites DISTANCE, CX, DX and X0.
#define COPY_MATCH(next) \
	CMPQ    DISTANCE, $16                              \
	JB      shortDistance                              \
	XORL    CX, CX                                     \
copy64:                                                \
	VMOVDQU (FROM)(CX*1), X0                           \
	VMOVDQU X0, (OUT)(CX*1)                            \
	VMOVDQU 16(FROM)(CX*1), X0                         \
	VMOVDQU X0, 16(OUT)(CX*1)                          \
	VMOVDQU 32(FROM)(CX*1), X0                         \
	VMOVDQU X0, 32(OUT)(CX*1)                          \
	VMOVDQU 48(FROM)(CX*1), X0                         \
	VMOVDQU X0, 48(OUT)(CX*1)                          \
	ADDQ    $64, CX                                    \
	CMPQ    CX, LENGTH                                 \
	JB      copy64                                     \
	ADDQ    LENGTH, OUT                                \
	JMP     next                                       \
shortDistance:                                         \
	IMULQ   $shortMatch__size, DISTANCE                \
	LEAQ    ·shortMatches(SB), DX                      \
	VMOVDQU (FROM), X0                                 \
	VPSHUFB shortMatch_shuffle(DX)(DISTANCE*1), X0, X0 \
	MOVQ    shortMatch_stride(DX)(DISTANCE*1), DX      \
	MOVQ    OUT, CX                                    \
	ADDQ    LENGTH, OUT                                \
repeat:                                                \
	VMOVDQU X0, (CX)                                   \
	VMOVDQU X0, (CX)(DX*1)                             \
	VMOVDQU X0, (CX)(DX*2)                             \
	LEAQ    (CX)(DX*2), CX                             \
	ADDQ    DX, CX                                     \
	CMPQ    CX, OUT                                    \
	JB      repeat                                     \
	JMP     next
