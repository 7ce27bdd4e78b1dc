//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define TOKENIZER AX
#define ENTRY DX
#define SPARE CX

#define FIELD(number, offset) (tokenizer_lanes+number*lane__size+offset)(TOKENIZER)
#define INPUT(number, offset) FIELD(number, lane_blockParser+blockParser_input+offset)

// Each lane has registers for its input position, the bits there, its next index in the table, and its token count.
#define FOR_EACH_LANE(macro) \
	macro(0, BX, BP, SI, DI)   \
	macro(1, R8, R9, R10, R11) \
	macro(2, R12, R13, R14, R15)

// STEPS runs a step in each lane. The indexes move to other registers, and are back in their own after four steps.
#define STEPS(index0, index1, index2, spare) \
	STEP(0, BP, index0, spare, DI)   \
	STEP(1, R9, index1, index0, R11) \
	STEP(2, R13, index2, index1, R15)

// STEP runs the entry at index, and leaves the next entry's index in next. It always stores a token, and counts it only if it is one.
#define STEP(number, bits, index, next, count) \
	MOVL   FIELD(number, lane_table)(index*8), ENTRY  \
	BZHIL  ENTRY, bits, next                          \
	SUBW   FIELD(number, lane_table+2)(index*8), next \
	MOVW   next, FIELD(number, lane_tokens)(count*2)  \
	ADCQ   $0, count                                  \
	BEXTRQ ENTRY, bits, next                          \
	ADDL   FIELD(number, lane_table+4)(index*8), next \
	SHRXQ  ENTRY, bits, bits

#define LOAD_LANE(number, position, bits, index, count) \
	MOVQ INPUT(number, input_position), position \
	MOVQ FIELD(number, lane_tableIndex), index   \
	MOVQ FIELD(number, lane_tokenCount), count

#define STORE_LANE(number, position, bits, index, count) \
	MOVQ position, INPUT(number, input_position) \
	MOVQ index, FIELD(number, lane_tableIndex)   \
	MOVQ count, FIELD(number, lane_tokenCount)

// START_ROUND loads 57 bits, which is enough for four steps and the index after them. The bit that it sets counts the consumed ones.
#define START_ROUND(number, position, bits, index, count) \
	MOVL  position, bits                                 \
	SHRL  $3, bits                                       \
	MOVL  position, SPARE                                \
	ANDL  $7, SPARE                                      \
	SHRXQ SPARE, INPUT(number, input_data)(bits*1), bits \
	BTSQ  $63, bits

#define END_ROUND(number, position, bits, index, count) \
	LZCNTQ bits, bits \
	ADDL   bits, position

#define CHECK_STOP(number, position, bits, index, count) \
	CMPL index, $const_idleIndex \
	JB   done

// func runTokenLoop(t *tokenizer, roundCount int)
// The frame makes the assembler save BP.
TEXT ·runTokenLoop(SB), NOSPLIT, $8-16
	MOVQ t+0(FP), TOKENIZER
	FOR_EACH_LANE(LOAD_LANE)

round:
	FOR_EACH_LANE(START_ROUND)
	STEPS(SI, R10, R14, SPARE)
	STEPS(SPARE, SI, R10, R14)
	STEPS(R14, SPARE, SI, R10)
	STEPS(R10, R14, SPARE, SI)
	FOR_EACH_LANE(END_ROUND)
	FOR_EACH_LANE(CHECK_STOP)
	DECQ roundCount+8(FP)
	JNE  round

done:
	FOR_EACH_LANE(STORE_LANE)
	RET
