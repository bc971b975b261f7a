// Files of weights that belong to toolkits which voxport does not read, so that an error can say what they are.
#pragma once

#include <string>
#include <string_view>

namespace voxport {

// As in "tf_model.h5 holds TensorFlow weights, which voxport does not read; ...". Empty for any other name.
std::string foreign_weights_problem(std::string_view file_name);
// Throws that, if there is one.
void refuse_foreign_weights(std::string_view file_name);

}  // namespace voxport
