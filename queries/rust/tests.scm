; @test is test code; @test.marker makes the item after it test code; @test.file, the module around it.
; @doc is a documentation comment, whose code blocks are doctests.

; #[test], #[tokio::test], #[rstest], #[test_case(..)], #[bench]
((attribute_item (attribute . [(identifier) (scoped_identifier)] @_name)) @test.marker
  (#match? @_name "(^|::)(test|rstest|test_case|test_matrix|bench|quickcheck|proptest|\\w+_test)$"))

; #[cfg(test)] and #[cfg(all(test, ..))], but neither not(test) nor any(test, ..), which also ship.
((attribute_item) @test.marker
  (#match? @test.marker "^#\\[\\s*cfg\\s*\\(\\s*(all\\s*\\(([^()]|\\([^()]*\\))*?)?\\b(doc)?test\\s*[,)]"))

((inner_attribute_item) @test.file
  (#match? @test.file "^#!\\[\\s*cfg\\s*\\(\\s*(all\\s*\\(([^()]|\\([^()]*\\))*?)?\\btest\\s*[,)]"))

; proptest! { #[test] fn .. }
((macro_invocation (token_tree) @_body) @test
  (#match? @_body "(?m)^[\\s{]*#\\[\\s*(\\w+::)?test\\b"))

; #[doc = include_str!("README.md")] brings that file's doctests in.
([(attribute_item) (inner_attribute_item)] @test
  (#match? @test "\\bdoc\\s*=\\s*(include_str!|[^\\]]*```)"))

(doc_comment) @doc
