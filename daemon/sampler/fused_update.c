#include "sampler/fused_update.h"

#include "field/backend/cpu.h"

#include <string.h>

const float *mcmc_apply_update(const mcmc_update_t *update, size_t offset, size_t count,
                               const float *gradient)
{
    if (update->saved_gradient)
        memcpy(update->saved_gradient + offset, gradient, count * sizeof *gradient);
    if (update->momentum)
        cpu_kick_and_drift(update->step, count, gradient, update->position + offset,
                           update->momentum + offset, update->new_position + offset);
    return update->new_position + offset;
}
