/* Converts a model's variables, their values and evidence to and from JSON. */
#pragma once

#include "api/json_reader.h"
#include "spn/query/posterior.h"
#include "table/units/conversion.h"

typedef struct {
    size_t count;
    size_t *indices; /* with capacity for all of the model's variables */
} variable_list_t;

/* Reads the fields "h" and "a", for conversions of units. */
unit_context_t api_read_unit_context(json_reader_t *reader);

/* Parses `json`, from the field `name`, as a value of the numeric `variable`: a number, or a string
 * such as "1e12 Msun". Records invalid input in `reader`, and then returns NaN. */
double api_read_quantity(json_reader_t *reader, const char *name, const spn_variable_t *variable,
                         const json_t *json);

/* Reads the field `name` as one condition per variable. Records invalid input in `reader`. Returns
 * nullptr only if an allocation fails. */
spn_condition_t *api_read_evidence(json_reader_t *reader, const char *name,
                                   const spn_model_t *model, arena_t *arena);

/* Reads the field `name` as a list of distinct variables. The list is empty if the field is absent.
 */
variable_list_t api_read_variable_list(json_reader_t *reader, const char *name,
                                       const spn_model_t *model, arena_t *arena);

/* Returns `value` as a number or, for a text variable, as its label. */
json_t *api_encode_variable_value(const spn_variable_t *variable, double value);

/* Sets the member "unit" of `*object` if `variable` has one. */
void api_add_unit(json_t **object, const spn_variable_t *variable);

/* Sets the member "units" of `*object` to the units of those `variables` that have one, if any do.
 */
void api_add_units(json_t **object, const spn_model_t *model, variable_list_t variables);

/* Returns the array of the categories or point masses of `variable`. */
json_t *api_describe_levels(const spn_variable_t *variable);

/* Returns an object that maps each level of the marginal's variable to its probability. */
json_t *api_describe_atom_masses(const spn_marginal_t *marginal);

json_t *api_describe_variable_names(const spn_model_t *model, variable_list_t variables);
