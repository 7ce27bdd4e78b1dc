//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "match_amd64.h"

// The loop finds the matches in a window of 64 tokens at a time. It ends at the sentinel, which is a rare match.
#define WINDOW_BYTES 128
#define TOKEN AX          // the address of the next token to copy
#define WINDOW R8         // the address of the token before the window
#define MATCHES R9        // a bit for each distance in the window that has not been copied
#define NEXT_MATCHES R10
#define MATCH R11         // the address of the next length
#define LIMIT R12
#define TOKEN_END R14
#define LOW_BYTES Y2

// FIND_DISTANCES collects the highest bits of 32 tokens.
#define FIND_DISTANCES(offset, result) \
	VMOVDQU   (offset)(WINDOW), Y0        \
	VPACKSSWB (offset+32)(WINDOW), Y0, Y0 \
	VPERMQ    $0xd8, Y0, Y0               \
	VPMOVMSKB Y0, result

#define FIND_NEXT_MATCHES \
	FIND_DISTANCES(2+WINDOW_BYTES, NEXT_MATCHES) \
	FIND_DISTANCES(2+WINDOW_BYTES+64, CX)        \
	SHLQ $32, CX                                 \
	ORQ  CX, NEXT_MATCHES

// func copyTokens(out unsafe.Pointer, limit uintptr, tokens []uint16) (end unsafe.Pointer, tokenCount int)
TEXT ·copyTokens(SB), NOSPLIT, $0-56
	MOVQ     out+0(FP), OUT
	MOVQ     limit+8(FP), LIMIT
	MOVQ     tokens_base+16(FP), TOKEN
	MOVQ     tokens_len+24(FP), TOKEN_END
	LEAQ     (TOKEN)(TOKEN_END*2), TOKEN_END
	VPCMPEQW LOW_BYTES, LOW_BYTES, LOW_BYTES
	VPSRLW   $8, LOW_BYTES, LOW_BYTES
	LEAQ     (-2-WINDOW_BYTES)(TOKEN), WINDOW
	FIND_NEXT_MATCHES

	// Finding the matches one window early hides their latency.
nextWindow:
	ADDQ $WINDOW_BYTES, WINDOW
	MOVQ NEXT_MATCHES, MATCHES
	FIND_NEXT_MATCHES

checkLimit:
	CMPQ  OUT, LIMIT
	JAE   done
	TESTQ MATCHES, MATCHES
	JEQ   nextWindow

	// Each match follows up to 32 literals.
match:
	VPAND     (TOKEN), LOW_BYTES, Y0
	VPAND     32(TOKEN), LOW_BYTES, Y1
	VPACKUSWB Y1, Y0, Y0
	VPERMQ    $0xd8, Y0, Y0
	VMOVDQU   Y0, (OUT)
	TZCNTQ    MATCHES, MATCH
	LEAQ      (WINDOW)(MATCH*2), MATCH
	MOVQ      MATCH, CX
	SUBQ      TOKEN, CX
	SHRQ      $1, CX
	CMPQ      CX, $32
	JA        manyLiterals
	ADDQ      CX, OUT
	LEAQ      4(MATCH), TOKEN
	MOVWLZX   (MATCH), LENGTH
	SUBL      $const_lengthTokenBase, LENGTH
	MOVWLZX   2(MATCH), DISTANCE
	SUBL      $const_distanceTokenBase, DISTANCE
	MOVQ      OUT, FROM
	SUBQ      DISTANCE, FROM
	CMPL      LENGTH, $16
	JA        rareMatch
	CMPL      DISTANCE, LENGTH
	JB        rareMatch
	VMOVDQU   (FROM), X0
	VMOVDQU   X0, (OUT)
	ADDQ      LENGTH, OUT
	BLSRQ     MATCHES, MATCHES
	JNE       match
	JMP       nextWindow

manyLiterals:
	ADDQ $32, OUT
	ADDQ $64, TOKEN
	JMP  checkLimit

rareMatch:
	CMPQ  TOKEN, TOKEN_END
	JAE   done
	BLSRQ MATCHES, MATCHES
	COPY_MATCH(checkLimit)

done:
	VZEROUPPER
	MOVQ OUT, end+40(FP)
	MOVQ tokens_base+16(FP), CX
	SUBQ CX, TOKEN
	SHRQ $1, TOKEN
	MOVQ TOKEN, tokenCount+48(FP)
	RET
