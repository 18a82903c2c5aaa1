import grimp


def test_no_module_imports_itself_by_any_route():
    # grimp also counts imports inside functions and under TYPE_CHECKING.
    graph = grimp.build_graph("compiler", cache_dir=None)
    assert "compiler.ir.sizes.division" in graph.modules
    in_a_cycle = [
        (module, imported)
        for module in graph.modules
        for imported in graph.find_modules_directly_imported_by(module)
        if graph.chain_exists(imported, module)
    ]
    assert in_a_cycle == []
