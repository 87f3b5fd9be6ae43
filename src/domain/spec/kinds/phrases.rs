//! The phrases that identify each kind of task.

use crate::domain::spec::words::Phrases;

pub const AND: Phrases = Phrases(&["and", "&", "+", "y", "e", "et", "und"]);
pub const PREPOSITIONS: Phrases = Phrases(&[
    "with", "for", "to", "in", "that", "from", "of", "on", "into", "using", "including", "so",
    "when", "which", "against", "across", "per", "via", "before", "after", "first", "de", "des",
    "del", "du", "da", "do", "con", "com", "para", "en", "em", "avec", "pour", "sur",
]);
/// Words that add nothing to "test" or "check" before them.
pub const UNITS: Phrases = Phrases(&[
    "case…", "suite…", "coverage", "file…", "step…", "pass", "checklist", "session…",
]);

// Work that changes the project.

pub const WRITES: Phrases = Phrases(&[
    "write", "add", "create", "implement", "build", "develop", "author", "escribir", "crear",
    "agregar", "añadir", "implementar", "escrever", "criar", "adicionar", "écrire", "créer",
    "ajouter", "implémenter", "написать", "добавить", "создать", "реализовать",
]);
pub const CHANGES: Phrases = Phrases(&[
    "update", "fix", "remove", "delete", "refactor", "replace", "rename", "move", "migrate",
    "modify", "change", "extend", "configure", "set up", "setup", "install", "integrate", "wire",
    "define", "document", "generate", "optimize", "optimise", "improve", "enhance", "support",
    "allow", "enable", "disable", "handle", "save", "store", "load", "restore", "resume", "persist",
    "make", "convert", "extract", "introduce", "expose", "rewrite", "clean up", "address", "bump",
    "resolve", "adjust", "prepare", "design", "return", "reject", "throw", "raise", "emit", "show",
    "display", "use", "automate", "actualizar", "corregir", "configurar", "atualizar", "corrigir",
    "mettre à jour", "corriger", "configurer", "实现", "添加", "创建", "编写", "新增", "修复",
    "更新", "修改", "删除", "重构", "配置",
]);
pub const CHANGES_CJK: Phrases = Phrases(&[
    "実装", "実装する", "作成", "作成する", "追加", "追加する", "修正", "修正する", "更新",
    "更新する", "削除", "削除する", "変更", "変更する", "구현", "작성", "추가", "수정",
]);
pub const IMPLEMENTS: Phrases = Phrases(&[
    "implement", "then fix", "then implement", "green:", "implementar",
]);
pub const MAKES_PASS: Phrases = Phrases(&["them pass", "it pass", "green"]);
pub const DOES_MORE: Phrases = Phrases(&[
    "and implement", "and fix", "and update", "and add", "and create", "and write", "and remove",
    "and refactor", "and document", "and optimize", "and resolve", "and address", "and clean",
    "and cleanup", "and polish", "and documentation", "and archive", "and wire", "then implement",
    "then fix", "then add", "then remove", ", fix", "; fix", ", update", "; update", ", add",
    "; add", "を実装し", "を追加し", "を作成し", "修正",
]);

// Checkpoints.

pub const CHECKPOINT: Phrases = Phrases(&[
    "checkpoint", "punto de control", "ponto de verificação", "ponto de controle",
    "point de contrôle", "kontrollpunkt", "контрольная точка", "チェックポイント", "检查点",
    "檢查點", "체크포인트",
]);
pub const MILESTONE: Phrases = Phrases(&[
    "final", "finale", "last", "mvp", "phase", "milestone", "sprint", "stage", "interim", "release",
    "quality", "review", "最終", "中間", "最终", "阶段", "최종",
]);

// Work for a person.

pub const MANUAL_OPENING: Phrases = Phrases(&[
    "manual:", "manual)", "manual]", "manual -", "manual —", "manual step", "human:",
    "get approval", "obtain approval", "get sign-off", "obtain sign-off", "perform manual",
    "conduct manual",
]);
pub const MANUAL_WORK: Phrases = Phrases(&[
    "manual test", "manual tests", "manual testing", "manual verification", "manual validation",
    "manual qa", "manual check", "manual checks", "manual review", "manual integration test…",
    "manual ui test…", "manual browser test…", "manual visual check…", "manual steps", "(manual)",
    "[manual]", "manual smoke test…", "manual e2e test…", "manual end-to-end test…",
    "manual acceptance test…", "user testing", "usability testing", "deployment to production",
    "user acceptance testing", "prueba manual", "pruebas manuales", "verificación manual",
    "teste manual", "testes manuais", "validação manual", "test manuel", "tests manuels",
    "manueller test", "ручное тестирование", "手動テスト", "手動確認", "手動検証", "手動動作確認",
    "目視確認", "実機確認", "手动测试", "手动验证", "人工验证", "手工测试", "수동 테스트",
]);
pub const BY_HAND: Phrases = Phrases(&["manually", "by hand", "manualmente", "manuellement"]);
pub const AUTOMATED: Phrases = Phrases(&["automated", "automatic", "自動", "自动"]);
pub const INSPECTS: Phrases = Phrases(&[
    "review", "inspect", "smoke", "walk through", "click through", "try",
]);
pub const RECORDS: Phrases = Phrases(&["record", "create", "film"]);
pub const RECORDING: Phrases =
    Phrases(&["demo video", "screencast", "video demo", "walkthrough video"]);
pub const DEPLOYS: Phrases = Phrases(&[
    "deploy", "publish", "release", "roll out", "submit", "desplegar", "déployer", "部署到",
    "发布到",
]);
pub const LIVE_TARGET: Phrases = Phrases(&[
    "to production", "to prod", "to staging", "to the production", "to the staging", "to vercel",
    "to netlify", "to heroku", "to railway", "to render", "to aws", "to npm", "to pypi",
    "to crates.io", "to the app store", "to app store", "to testnet", "to mainnet", "a producción",
    "en producción", "en production", "生产",
]);

// Tests.

pub const TESTS: Phrases = Phrases(&[
    "tests", "test", "pruebas", "prueba", "testes", "teste", "тесты", "тест", "テスト", "测试",
    "測試", "테스트",
]);
pub const TESTING: Phrases = Phrases(&["test", "probar", "testar", "tester"]);
/// Words that can precede "tests".
pub const TEST_TYPES: Phrases = Phrases(&[
    "unit", "integration", "property", "property-based", "contract", "e2e", "end-to-end",
    "regression", "component", "snapshot", "acceptance", "failing", "unitaires", "unitarias",
    "unitários",
]);
pub const TESTS_CJK: Phrases = Phrases(&["テスト", "测试", "測試", "테스트"]);
pub const WRITES_TESTS_CJK: Phrases = Phrases(&[
    "テストを作成", "テストの作成", "テスト作成", "テストを追加", "テストの追加", "テスト追加",
    "テストを実装", "テストの実装", "テスト実装", "テストを書く", "テストケースを追加",
    "테스트 작성", "테스트 추가",
]);
pub const TEST_TYPES_CJK: Phrases = Phrases(&[
    "単体テスト", "ユニットテスト", "統合テスト", "結合テスト", "プロパティテスト", "e2eテスト",
    "单元测试", "集成测试", "属性测试", "단위 테스트", "통합 테스트", "속성 테스트",
]);
pub const OTHER_WORK_CJK: Phrases = Phrases(&[
    "実装と", "実装し", "作成し", "追加し", "实现", "文档和", "运行", "実行",
]);

// Tests that are meant to fail.

pub const RED_TAG: Phrases = Phrases(&["red:", "red -", "red —", "red]", "red)", "red phase"]);
pub const RED_TITLE: Phrases = Phrases(&[
    "bug condition exploration", "(red)", "（red）", "[red]", "red phase", "失敗するテスト",
    "失败的测试", "실패하는 테스트",
]);
pub const DETERMINERS: Phrases = Phrases(&[
    "a new", "the new", "a first", "the first", "a", "the", "one", "some", "new",
]);
pub const THAT_FAILS: Phrases = Phrases(&["that fails", "that fail", "which fails", "which fail"]);
pub const FOR_NOW: Phrases = Phrases(&["today", "now", "for now", "first", "before", "until"]);
pub const TESTS_FIRST: Phrases = Phrases(&[
    "tests first", "test first", "test-first", "测试先行", "测试优先",
]);
pub const MUST_FAIL: Phrases = Phrases(&[
    "test must fail", "tests must fail", "must fail on unfixed", "must fail before",
    "must fail first", "must fail initially", "should fail initially", "should fail before",
    "fail on unfixed", "fails on unfixed", "fail on the unfixed", "fails on the unfixed",
    "they fail before", "outcome: test fails", "outcome: tests fail", "ensure they fail",
    "ensure it fails before", "confirm they fail", "verify they fail", "watch them fail",
    "watch it fail", "(must fail)", "失敗することを確認", "必须失败",
]);
pub const MUST_PASS: Phrases = Phrases(&[
    "outcome: test passes", "outcome: tests pass", "must pass on unfixed", "preservation test…",
    "preservation property test…",
]);

// Work that changes nothing.

pub const CHECKS: Phrases = Phrases(&[
    "verify", "confirm", "double-check", "check that", "ensure all tests", "ensure that all tests",
    "ensure tests pass", "make sure all tests", "verificar", "confirmar", "vérifier", "проверить",
    "убедиться", "确认", "确保所有测试",
]);
pub const COMMITS: Phrases = Phrases(&[
    "git commit", "commit:", "commit changes", "commit all changes", "commit the changes",
]);
/// Words that describe how the project already behaves, as opposed to new behaviour.
pub const CORRECTNESS: Phrases = Phrases(&[
    "that", "all", "no", "pass…", "work…", "correct…", "still", "exist…", "succe…", "compatib…",
    "coverage", "regression…", "complian…", "compl…", "build…", "compile…", "test…", "behavio…",
    "unchanged", "functional…", "performance", "output", "start…", "match…", "align…", "is", "are",
    "§…", "requirement…", "que", "测试", "テスト",
]);
pub const CHECKING_SECTION: Phrases = Phrases(&[
    "verification", "validation", "testing", "polish", "qa", "検証", "验证",
]);
/// These ask for new behaviour ("Validate the email") as often as for a check.
pub const LOOSE_CHECKS: Phrases = Phrases(&["ensure", "validate", "check", "验证"]);
pub const OUTCOME: Phrases = Phrases(&[
    "tests pass", "tests still pass", "still pass", "still passes", "no regression…", "quickstart",
    "build succeeds", "builds successfully", "测试通过",
]);
pub const IF_NEEDED: Phrases = Phrases(&["any", "if", "as needed", "必要に応じて"]);
pub const RUNS: Phrases = Phrases(&[
    "run", "re-run", "rerun", "execute", "ejecutar", "executar", "rodar", "exécuter", "lancer",
    "запустить", "运行",
]);
/// "Run the tests in CI" is something to build, not a check.
pub const AUTOMATION: Phrases = Phrases(&[
    "ci", "automatically", "whenever", "each", "every", "parallel", "concurrently",
]);
pub const RUNNABLE_CHECKS: Phrases = Phrases(&[
    "test", "tests", "suite", "checks", "check", "lint…", "clippy", "typecheck", "type check…",
    "validation", "validate", "verification", "verify", "pytest", "vitest", "jest", "pruebas",
    "testes", "тесты", "测试", "benchmarks",
]);
pub const CHECKING: Phrases = Phrases(&[
    "final verification", "final validation", "動作確認", "最終確認", "最終検証", "を確認する",
    "ことを確認", "回帰確認", "テスト実行", "テストの実行", "テストを実行する", "合格確認",
    "ビルドの確認", "コンパイル確認", "backward compatibility verification", "最终验证",
    "최종 검증",
]);

pub const FINAL_CHECK: Phrases = Phrases(&["final verification", "final validation", "final check…"]);
pub const CHECKS_WORK: Phrases = Phrases(&["verify", "validate", "run"]);
pub const WHOLE_WORK: Phrases = Phrases(&[
    "acceptance", "criteria", "quality gate…", "tests", "suite", "lint…", "regression…", "locally",
    "end-to-end", "and verify", "and document",
]);
