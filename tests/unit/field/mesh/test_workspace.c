#include "tests/unit/field/mesh_fixture.h"

static const mesh_t MESH = {{8, 10, 12}, {1, 1, 1}};

static void allocate_each_kind(mesh_workspace_t *workspace)
{
    mesh_allocate_field(workspace);
    mesh_allocate_field4(workspace);
    mesh_reserve_scratch(workspace, 2);
    mesh_allocate_modes(workspace);
    mesh_allocate_kernel(workspace);
    mesh_allocate_array(workspace, 7, 3);
    mesh_reserve_scratch(workspace, 3);
    mesh_reserve_scratch(workspace, 1);
}

static void test_counting_workspace_reports_size_without_allocating(void **)
{
    mesh_fixture_t fixture = create_mesh_fixture(&MESH, 1);
    mesh_workspace_t counter = mesh_workspace_make(&MESH, nullptr);
    allocate_each_kind(&fixture.workspace);
    allocate_each_kind(&counter);
    assert_true(mesh_workspace_has_memory(&fixture.workspace));
    assert_false(mesh_workspace_has_memory(&counter));
    assert_null(counter.allocations);
    size_t mode_bytes = mesh_get_mode_count(&MESH) * sizeof(mesh_complex_t);
    size_t field4_bytes = mesh_get_cell_count(&MESH) * sizeof(float4_t);
    assert_int_equal(counter.byte_count, 5 * mode_bytes + field4_bytes + mode_bytes / 2 + 21);
    assert_int_equal(counter.byte_count, fixture.workspace.byte_count);
    release_mesh_fixture(&fixture);
}

static void test_borrowed_buffers_are_distinct_and_reused(void **)
{
    mesh_fixture_t fixture = create_mesh_fixture(&MESH, 1);
    mesh_workspace_t *workspace = &fixture.workspace;
    mesh_reserve_scratch(workspace, 2);
    size_t byte_count = workspace->byte_count;
    mesh_field_t first = mesh_borrow_field(workspace), second = mesh_borrow_field(workspace);
    assert_ptr_not_equal(first.data, second.data);
    mesh_return_field(workspace, first);
    mesh_modes_t modes = mesh_borrow_modes(workspace);
    assert_ptr_equal(modes.data, first.data);
    modes.data[mesh_get_mode_count(&MESH) - 1] = 1;
    assert_int_equal(workspace->byte_count, byte_count);
    release_mesh_fixture(&fixture);
}

static void test_size_overflow_fails_with_no_memory(void **)
{
    mesh_fixture_t fixture = create_mesh_fixture(&MESH, 1);
    assert_null(mesh_allocate_array(&fixture.workspace, SIZE_MAX / 2, 4));
    assert_null(mesh_allocate_field(&fixture.workspace).data);
    error_info_t error;
    assert_false(mesh_workspace_check(&fixture.workspace, &error));
    assert_int_equal(error.code, ERROR_NO_MEMORY);
    assert_int_equal(fixture.workspace.byte_count, SIZE_MAX);
    release_mesh_fixture(&fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_counting_workspace_reports_size_without_allocating),
        cmocka_unit_test(test_borrowed_buffers_are_distinct_and_reused),
        cmocka_unit_test(test_size_overflow_fails_with_no_memory),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
