void launch(float* values);
int main(int argc, char**) {
  if (argc > 1) launch(nullptr);
}
