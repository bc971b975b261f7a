#include "formats/coreml/interpret.h"

#include "formats/coreml/readers.h"

namespace voxport::coreml {
namespace {

Literal read_operation(const Operation& operation, const Scope& scope) {
  Arguments arguments(operation, scope);
  Literal result = operation.type == "const" ? arguments.literal("val")
                                             : Literal(arguments.rounded(reader_of(operation.type)(arguments)));
  arguments.require_all_used();
  const Variable found = variable_for(operation.result.name, result);
  if (found != operation.result) fail("it declares {}, but makes {}", operation.result.type_text(), found.type_text());
  for (const Variable& state : operation.unread_results) {
    const Variable made{state.name, found.dtype, {found.sizes.begin() + 1, found.sizes.end()}};
    if (made != state) fail("it declares {}, but makes {}", state.type_text(), made.type_text());
  }
  return result;
}

void define(Scope& scope, const std::string& name, Literal literal) {
  require(legal_name(name) == name, "'{}' is not a legal name", name);
  require(scope.emplace(name, std::move(literal)).second, "the name {} is defined twice", name);
}

// An operation on constants is a constant that is made by making those, each time. In a long chain of them that would
// overflow the stack, and in a tree it would never end. The writer leaves no such chains.
class ConstantCosts {
 public:
  void add(const Operation& operation, const Literal& result) {
    constexpr int kMostSteps = 100;
    const auto* value = std::get_if<Value>(&result);
    if (value == nullptr || value->as<op::Constant>() == nullptr) return;
    int steps = 1;
    for (const auto& [key, names] : operation.parameters) {
      for (const std::string& name : names) {
        steps += steps_[name];
        require(steps <= kMostSteps, "it makes a constant from others in more than {} steps", kMostSteps);
      }
    }
    steps_[operation.result.name] = steps;
  }

 private:
  std::map<std::string, int> steps_;
};

}  // namespace

Graph interpret(const Program& program, std::string name) {
  Graph graph(std::move(name));
  graph.metadata() = program.metadata;
  Scope scope;
  for (const Variable& port : program.inputs) {
    if (!port.dtype) fail("the input {} is text", port.name);
    define(scope, port.name, graph.input(port.name, *port.dtype, shape_of(port.sizes)));
  }
  ConstantCosts costs;
  for (const Operation& operation : program.operations) {
    with_context(fmt("operation {} ({})", operation.result.name, operation.type), [&] {
      Literal result = read_operation(operation, scope);
      costs.add(operation, result);
      define(scope, operation.result.name, std::move(result));
    });
  }
  for (const Variable& port : program.outputs) graph.output(port.name, std::get<Value>(scope.at(port.name)));
  return graph;
}

}  // namespace voxport::coreml
