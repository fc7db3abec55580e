import jsonschema
import pytest
from openapi_spec_validator import validate

from pairsieve.settings import Settings
from pairsieve_app.api.app import create_app


@pytest.fixture(scope="module")
def document(tmp_path_factory):
    return create_app(Settings(data_dir=str(tmp_path_factory.mktemp("data"))), "unix:///no/redis").openapi()


def test_the_document_is_valid_and_lists_no_page(document):
    validate(document)
    assert {path for path in document["paths"] if not path.startswith("/v1/")} == {"/healthz", "/readyz", "/metrics"}


def test_every_json_body_has_an_example_that_fits_its_schema(document):
    operations = [operation for methods in document["paths"].values() for operation in methods.values()]
    assert all(operation["description"] for operation in operations)
    bodies = [body for op in operations for body in [op.get("requestBody", {}), *op["responses"].values()]]
    schemas = [
        content["schema"] for body in bodies for kind, content in body.get("content", {}).items() if "json" in kind
    ]
    # A list or a map is shown by its items' example.
    references = {(schema.get("items") or schema.get("additionalProperties") or schema)["$ref"] for schema in schemas}
    assert len(references) > 10
    for reference in references:
        schema = document["components"]["schemas"][reference.rpartition("/")[2]]
        assert schema.get("examples"), reference
        for example in schema["examples"]:
            jsonschema.validate(example, {"$ref": reference, "components": document["components"]})
            assert set(example) <= set(schema["properties"])
