; A class with a JUnit or TestNG test is a test class, wherever it is and whatever it is called.
([(marker_annotation name: (_) @_name) (annotation name: (_) @_name)] @test
  (#match? @_name "(^|\\.)(Test|ParameterizedTest|RepeatedTest|TestFactory|TestTemplate)$"))

((superclass (_) @_name) @test
  (#match? @_name "(^|\\.)TestCase$"))
