/* LearnSPN (Gens and Domingos 2013), with univariate leaves. A slice of rows and variables becomes
 * a product if its variables form independent groups, and otherwise a sum over two row clusters.
 * The validation score selects the minimum slice size and the number of EM iterations.
 *
 * Independent discrete variables share one leaf, which has the same distribution as their product
 * and evaluates several times faster. */
#pragma once

#include "spn/learn/ensemble_member.h"

[[nodiscard]] bool spn_run_learnspn(spn_member_t *member);
