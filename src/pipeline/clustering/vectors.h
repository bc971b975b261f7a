// The arithmetic of embeddings.
#pragma once

#include <span>
#include <vector>

namespace voxport {

using Embedding = std::vector<float>;

float dot(std::span<const float> left, std::span<const float> right);
// Zeros stay zeros.
Embedding normalized(Embedding vector, float length = 1);
float cosine(std::span<const float> left, std::span<const float> right);
// An empty `sum` stands for zeros.
void add_scaled(Embedding& sum, std::span<const float> vector, float factor);

}  // namespace voxport
