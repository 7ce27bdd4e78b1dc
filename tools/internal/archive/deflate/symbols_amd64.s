//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "match_amd64.h"

// This is runSymbolLoop of symbols.go without its unpredictable branch: a literal is copied from its own table entry,
// by the same instructions as a folded match.
#define DECODER AX
#define IN R8         // the first byte of input that BIT_COUNT does not count
#define BITS R9
#define BIT_COUNT R10 // only its low six bits are valid
#define INDEX R11     // of the next entry in the literal table
#define ENTRY R12
#define REFILL_MASK R14
#define LIMIT (decoder_bounds+bounds_limit)(DECODER)
#define OLDEST (decoder_bounds+bounds_oldest)(DECODER)

// These address an entry's bytes from the offset on.
#define LITERAL_ENTRY(offset) (decoder_tables+tables_literal+offset)(DECODER)(INDEX*8)
#define DISTANCE_ENTRY(offset) (decoder_tables+tables_distance+offset)(DECODER)(INDEX*8)
#define INPUT (decoder_blockParser+blockParser_input+input_data)(DECODER)

// REFILL makes all of BITS valid, and counts at least 56. That is enough for two entries of 24 bits, or a length
// and a distance, and then the next index. The macros overwrite CX and DX.
#define REFILL \
	SHLXQ BIT_COUNT, (IN), CX        \
	ORQ   CX, BITS                   \
	ANDNL REFILL_MASK, BIT_COUNT, CX \
	SHRL  $3, CX                     \
	ADDQ  CX, IN                     \
	ORL   REFILL_MASK, BIT_COUNT

#define DECODE_VALUE(entry, result) \
	MOVWLZX entry(2), CX     \
	MOVWQSX entry(6), result \
	BEXTRQ  CX, BITS, CX     \
	ADDQ    CX, result

#define CONSUME \
	BEXTRQ ENTRY, BITS, INDEX \
	SHRXQ  ENTRY, BITS, BITS  \
	SUBL   ENTRY, BIT_COUNT

#define LOAD_ENTRY(entry) \
	MOVQ    entry(0), ENTRY \
	MOVWLZX entry(4), LENGTH

#define TEST_FLAGS(flags, from) TESTL $(flags>>const_copySizeShift), from

// The hash runs 16 rounds for every four symbols. SHA256RNDS2 reads its two message words from X0.
#define ROUND_OFFSET R15 // of the next round's constant; 0 between blocks
#define ABEF X2
#define CDGH X3
#define W0 X4
#define W1 X5
#define W2 X6
#define W3 X7
#define SWAP_MASK X8
#define HASH_WORDS(offset) (decoder_hash+inlineHash_state+offset)(DECODER)
#define HASH_NEXT (decoder_hash+inlineHash_next)(DECODER)
#define HASH_LIMIT 0(SP) // a block that starts below it has been decoded

// SCHEDULE replaces the oldest four message words, w0, with the next four.
#define SCHEDULE(w0, w1, w2, w3) \
	SHA256MSG1 w1, w0         \
	VPALIGNR   $4, w2, w3, X0 \
	VPADDD     X0, w0, w0     \
	SHA256MSG2 w3, w0

#define LOAD_WORDS(offset, words) \
	VMOVDQU offset(CX), words \
	VPSHUFB SWAP_MASK, words, words

#define FOUR_ROUNDS(offset, words) \
	VPADDD      offset(DX)(ROUND_OFFSET*1), words, X0 \
	SHA256RNDS2 X0, ABEF, CDGH                        \
	VPSHUFD     $0x0e, X0, X0                         \
	SHA256RNDS2 X0, CDGH, ABEF

// The copy avoids 32-byte registers, which make the SHA instructions a hundred times slower.
#define COMMON_SYMBOL \
	LOAD_ENTRY(LITERAL_ENTRY)             \
	TEST_FLAGS(const_flagsRare, LENGTH)   \
	JNE     rareSymbol                    \
	DECODE_VALUE(LITERAL_ENTRY, DISTANCE) \
	LEAQ    LITERAL_ENTRY(6), DX          \
	CONSUME                               \
	MOVQ    OUT, FROM                     \
	SUBQ    DISTANCE, FROM                \
	CMPQ    FROM, OLDEST                  \
	JB      badDistance                   \
	TESTQ   ENTRY, ENTRY                  \
	CMOVQMI DX, FROM                      \
	VMOVDQU (FROM), X0                    \
	VMOVDQU 16(FROM), X1                  \
	VMOVDQU X0, (OUT)                     \
	VMOVDQU X1, 16(OUT)                   \
	ADDQ    LENGTH, OUT                   \
	CMPQ    OUT, LIMIT                    \
	JAE     limitReached

// func runAssemblyLoop(d *decoder, out unsafe.Pointer, position uintptr) (end unsafe.Pointer, endPosition uintptr, stop stopReason)
TEXT ·runAssemblyLoop(SB), NOSPLIT, $8-48
	MOVQ    d+0(FP), DECODER
	MOVQ    out+8(FP), OUT
	MOVQ    position+16(FP), ENTRY
	MOVQ    ENTRY, CX
	SHRQ    $3, CX
	LEAQ    INPUT(CX*1), IN
	MOVL    $56, REFILL_MASK
	XORL    BITS, BITS
	XORL    BIT_COUNT, BIT_COUNT
	REFILL
	ANDL    $7, ENTRY
	ORL     $(const_literalBits<<const_indexBitsShift), ENTRY
	CONSUME
	XORL    ROUND_OFFSET, ROUND_OFFSET
	MOVQ    $0, HASH_LIMIT
	VMOVDQU ·byteSwapMask(SB), SWAP_MASK
	VMOVDQU HASH_WORDS(0), ABEF
	VMOVDQU HASH_WORDS(16), CDGH

checkLimit:
	CMPQ OUT, LIMIT
	JAE  limitReached

hash:
	TESTL ROUND_OFFSET, ROUND_OFFSET
	JEQ   startBlock
	SCHEDULE(W0, W1, W2, W3)
	SCHEDULE(W1, W2, W3, W0)
	SCHEDULE(W2, W3, W0, W1)
	SCHEDULE(W3, W0, W1, W2)

rounds:
	LEAQ    ·roundConstants(SB), DX
	FOUR_ROUNDS(0, W0)
	FOUR_ROUNDS(16, W1)
	FOUR_ROUNDS(32, W2)
	FOUR_ROUNDS(48, W3)
	ADDB    $64, ROUND_OFFSET
	JNE     symbols
	VPADDD  HASH_WORDS(0), ABEF, ABEF  // an unfinished block leaves d.hash unchanged
	VPADDD  HASH_WORDS(16), CDGH, CDGH
	VMOVDQU ABEF, HASH_WORDS(0)
	VMOVDQU CDGH, HASH_WORDS(16)
	ADDQ    $64, HASH_NEXT

symbols:
	REFILL
	COMMON_SYMBOL
	COMMON_SYMBOL
	REFILL
	COMMON_SYMBOL
	COMMON_SYMBOL
	JMP hash

startBlock:
	MOVQ HASH_NEXT, CX
	CMPQ CX, HASH_LIMIT
	JB   loadBlock

	// A hash that has caught up waits for many blocks, so that these branches are predictable.
	LEAQ -1024(OUT), DX
	CMPQ CX, DX
	JAE  symbols
	LEAQ -63(OUT), DX
	MOVQ DX, HASH_LIMIT

loadBlock:
	LOAD_WORDS(0, W0)
	LOAD_WORDS(16, W1)
	LOAD_WORDS(32, W2)
	LOAD_WORDS(48, W3)
	JMP rounds

limitReached:
	MOVQ $const_limitReached, stop+40(FP)

done:
	LEAQ INPUT, CX
	SUBQ CX, IN
	SHLQ $3, IN
	ANDL $63, BIT_COUNT
	SUBQ BIT_COUNT, IN
	MOVQ OUT, end+24(FP)
	MOVQ IN, endPosition+32(FP)
	RET

notLength:
	DECODE_VALUE(LITERAL_ENTRY, DISTANCE)
	MOVQ    DISTANCE, INDEX
	TEST_FLAGS(const_flagLink, LENGTH)
	JNE     checkLimit
	TEST_FLAGS(const_flagEnd, LENGTH)
	JEQ     badCode
	CONSUME
	JMP     blockEnded

rareDistance:
	MOVQ    DISTANCE, INDEX
	TEST_FLAGS(const_flagLink, DX)
	JNE     distance
	JMP     badCode

rareSymbol:
	TEST_FLAGS(const_flagLength, LENGTH)
	JEQ     notLength
	REFILL
	DECODE_VALUE(LITERAL_ENTRY, LENGTH)
	CONSUME

distance:
	MOVQ    DISTANCE_ENTRY(0), ENTRY
	MOVWLZX DISTANCE_ENTRY(4), DX
	DECODE_VALUE(DISTANCE_ENTRY, DISTANCE)
	TESTL   DX, DX
	JNE     rareDistance
	CONSUME
	MOVQ    OUT, FROM
	SUBQ    DISTANCE, FROM
	CMPQ    FROM, OLDEST
	JB      badDistance
	COPY_MATCH(checkLimit)

blockEnded:
	MOVQ $const_blockEnded, stop+40(FP)
	JMP  done

badCode:
	MOVQ $const_badCode, stop+40(FP)
	JMP  done

badDistance:
	MOVQ $const_badDistance, stop+40(FP)
	JMP  done
