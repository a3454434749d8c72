test_on_devices("generated calls on arrays give what base R gives", {
  expect_generated("arrays", device, if (device != "cpu") c(cases = 30))
})
